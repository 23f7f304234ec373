/* Adds up 0 to 99,999 by the `auto` schedule. The workers make their times up, differently in each
 * run, so only the journal can give a replaced master the same chunks. With HOLD, it stops halfway. */
#include "fuse.h"

enum { ITEMS = 100000 };

struct chunk {
    long first, count, sum;
    double seconds;
};

static void master(int tasks, int results) {
    sng_schedule *schedule = sng_schedule_new("auto", ITEMS, cnf_getP(), 0, 1);
    struct chunk chunk = {0};
    long sum = 0;

    for (int out = 0;; out--) {
        char name[TUPLENAME_LEN];
        while (out < 2 * cnf_getP() && (chunk.count = sng_schedule_next(schedule, &chunk.first))) {
            sprintf(name, "t%ld", chunk.first);
            CHECK(cnf_tsput(tasks, name, &chunk, sizeof chunk) >= 0);
            out++;
            gap();
            if (getenv("HOLD") && chunk.first <= ITEMS / 2 && ITEMS / 2 < chunk.first + chunk.count) {
                puts("half is out");
                fflush(stdout);
                if (setting("HOLD", 0)) pause();
            }
        }
        if (out == 0) break;
        CHECK(cnf_tsget(results, strcpy(name, "*"), &chunk, 0) == sizeof chunk);
        CHECK(sng_schedule_done(schedule, chunk.count, chunk.seconds) == 0);
        sum += chunk.sum;
        gap();
    }
    CHECK(cnf_tsput(tasks, "end", "", 0) >= 0);
    printf("%ld\n", sum);
}

static void worker(int tasks, int results) {
    char name[TUPLENAME_LEN];
    struct chunk chunk;

    srand(getpid());
    while (cnf_tsget(tasks, strcpy(name, "*"), &chunk, 0) > 0) {
        chunk.sum = chunk.count * (2 * chunk.first + chunk.count - 1) / 2;
        chunk.seconds = chunk.count * 1e-6 * (100 + rand() % 200);
        CHECK(cnf_tsput(results, name, &chunk, sizeof chunk) >= 0);
    }
    CHECK(cnf_tsput(tasks, "end", "", 0) >= 0);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    play(argv[1]);
    (strcmp(argv[1], "master") ? worker : master)(cnf_open("tasks", 0), cnf_open("results", 0));
    return 0;
}
