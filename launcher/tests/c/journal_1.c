/* The job of the sample `released/journal-1`, which was killed in round 3. Its calls must stay. */
#include <sng.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROUNDS = 6, TABLE = 8192 };

/* Large enough to get a file of calls. */
static long table[TABLE];

static long get(int space, const char *pattern) {
    char name[TUPLENAME_LEN];
    long value;
    if (cnf_tsget(space, strcpy(name, pattern), &value, 0) != sizeof value) exit(1);
    return value;
}

static void put(int space, char letter, long number, long value) {
    char name[TUPLENAME_LEN];
    sprintf(name, "%c%ld", letter, number);
    if (cnf_tsput(space, name, &value, sizeof value) < 0) exit(1);
}

static void source(void) {
    int pipe = cnf_open("numbers", 0);
    for (long number = 1; number <= ROUNDS; number++) cnf_write(pipe, &number, sizeof number);
    puts("sent");
}

static void master(int tasks, int results) {
    int pipe = cnf_open("numbers", 0), report = cnf_open("report", "w");
    long state[2] = {0, 0}, factor, number;
    if (scanf("%ld", &factor) != 1) exit(1);
    for (long at = 0; at < TABLE; at++) table[at] = at < 100 ? factor * at : 0;
    cnf_tsput(tasks, "table", table, sizeof table);
    sng_restore(state, sizeof state);
    while (cnf_read(pipe, &number, sizeof number) > 0) {
        char line[64];
        FILE *trace = fopen("trace", "a");
        if (!trace || fprintf(trace, "%ld ", number) < 0 || fclose(trace) != 0) exit(1);
        put(tasks, 'n', number, number);
        state[1] += get(results, "r*");
        sprintf(line, "%ld\n", state[1]);
        cnf_fputs(report, line, sizeof line);
        cnf_fflush(report);
        printf("round %ld: %s", ++state[0], line);
        if (state[0] == 3 && getenv("HOLD")) pause();
        sng_commit(state, sizeof state);
    }
    put(tasks, 'n', 0, -1);
}

static void worker(int tasks, int results) {
    char name[TUPLENAME_LEN] = "table";
    cnf_tsread(tasks, name, table, 0);
    for (long number; (number = get(tasks, "n*")) >= 0;) put(results, 'r', number, table[number]);
}

int main(int argc, char **argv) {
    if (argc != 2) return 1;
    if (*argv[1] == 's') return source(), 0;
    int tasks = cnf_open("tasks", 0), results = cnf_open("results", 0);
    (*argv[1] == 'm' ? master : worker)(tasks, results);
    return 0;
}
