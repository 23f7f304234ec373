/* From a worker's death to its task running again. Each task kills the first worker that takes it,
 * which leaves the time in a file. The arguments are ROLE TASKS. */
#include <signal.h>
#include <sng.h>
#include <unistd.h>

#include "bench.h"

static void master(int tasks, int results, long count) {
    double *delays = calloc(count, sizeof *delays);
    char name[TUPLENAME_LEN];
    for (long task = 0; task < count; task++) {
        make_name(name, 't', task);
        REQUIRE(cnf_tsput(tasks, name, &task, sizeof task) >= 0);
        REQUIRE(cnf_tsget(results, name, &delays[task], 0) == sizeof *delays);
    }
    REQUIRE(cnf_tsput(tasks, "end", "", 0) >= 0);
    qsort(delays, count, sizeof *delays, ascending);
    figure("delay", delays[count / 2]);
    figure("longest", delays[count - 1]);
}

static void worker(int tasks, int results) {
    for (;;) {
        char name[TUPLENAME_LEN] = "*";
        long task;
        int bytes = cnf_tsget(tasks, name, &task, 0);
        double now = seconds(), death;
        REQUIRE(bytes >= 0);
        if (bytes == 0) break;

        FILE *note = fopen(name, "r");
        if (!note) {
            REQUIRE((note = fopen(name, "w")) && fwrite(&now, sizeof now, 1, note) == 1);
            REQUIRE(fclose(note) == 0 && raise(SIGKILL) == 0);
        }
        REQUIRE(fread(&death, sizeof death, 1, note) == 1 && fclose(note) == 0 && unlink(name) == 0);
        double delay = now - death;
        REQUIRE(cnf_tsput(results, name, &delay, sizeof delay) >= 0);
    }
    REQUIRE(cnf_tsput(tasks, "end", "", 0) >= 0);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 3);
    int tasks = cnf_open("tasks", 0), results = cnf_open("results", 0);
    if (strcmp(argv[1], "master") == 0) master(tasks, results, atol(argv[2]));
    else worker(tasks, results);
    return 0;
}
