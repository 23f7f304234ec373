/* A farm that tells of each step, and whose master reads its numbers from standard input.
 *
 * COMMITS: the master commits every so many numbers. It reads all of them first.
 * CRASH: the master crashes once at this number, and a worker at the next.
 * HOLD: the worker of this number waits for the file "go". */
#include <sng.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef POWER
#define POWER 2
#endif

static long setting(const char *name) { return getenv(name) ? atol(getenv(name)) : -9; }

static void crash_once(const char *who) {
    if (mkdir(who, 0700) != 0) return;
    fprintf(stderr, "last words of the %s\n", who);
    abort();
}

static int work(int tasks, int results) {
    puts("worker starts");
    for (long n;;) {
        char name[TUPLENAME_LEN] = "*";
        if (cnf_tsget(tasks, name, &n, 0) < 0) return 1;
        if (n < 0) return cnf_tsput(tasks, name, &n, sizeof n) < 0;
        printf("worker has %ld\n", n);
        if (n == setting("CRASH") + 1) crash_once("worker");
        while (n == setting("HOLD") && access("go", F_OK) != 0) usleep(2000);
        n = POWER == 2 ? n * n : n * n * n;
        if (cnf_tsput(results, name, &n, sizeof n) < 0) return 1;
    }
}

int main(int argc, char **argv) {
    static long numbers[100000];
    struct { long done, sum; } state = {0, 0};
    long count = 0, end = -1, commits = setting("COMMITS");
    int tasks = cnf_open("tasks", 0), results = cnf_open("results", 0);
    if (argc < 2 || strcmp(argv[1], "master") != 0) return work(tasks, results);
    while (count < 100000 && scanf("%ld", &numbers[count]) == 1) count++;
    printf("master has %ld numbers\n", count);
    if (commits > 0 && sng_restore(&state, sizeof state) < 0) return 1;
    /* A commit falls in the middle of a line. */
    if (state.done > 0) printf("sum %ld\n", state.sum);
    while (state.done < count) {
        char name[TUPLENAME_LEN];
        long n = numbers[state.done++], power;
        sprintf(name, "t%ld", n);
        if (cnf_tsput(tasks, name, &n, sizeof n) < 0) return 1;
        if (cnf_tsget(results, name, &power, 0) < 0) return 1;
        fprintf(stderr, "step %ld\n", n);
        if (n == setting("CRASH")) crash_once("master");
        state.sum += power;
        printf("master got %ld, ", power);
        if (commits > 0 && state.done % commits == 0 && sng_commit(&state, sizeof state) < 0) return 1;
        printf("sum %ld\n", state.sum);
    }
    return cnf_tsput(tasks, "end", &end, sizeof end) < 0;
}
