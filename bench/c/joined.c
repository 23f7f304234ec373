/* joined ROLE JOINERS MILLISECONDS: a farm of sleeping workers that others join.
 *
 * Once the first workers have all answered, the master says `ready`. It then feeds the farm for
 * MILLISECONDS, and for as much longer as it takes to hear from every joiner. */
#include <sng.h>

#include "bench.h"

enum { TASK_NANOSECONDS = 20000000, MOST_TASKS = 1 << 22, PATIENCE_SECONDS = 120 };

struct result {
    long task, rank;
    /* By the clock of the worker's host. */
    double taken;
};

static int tasks, results;
static long given, done;

static void give(void) {
    char name[TUPLENAME_LEN];
    REQUIRE(given < MOST_TASKS);
    make_name(name, 't', given);
    REQUIRE(cnf_tsput(tasks, name, &given, sizeof given) >= 0);
    given++;
}

static struct result collect(long workers) {
    static char is_done[MOST_TASKS];
    char name[TUPLENAME_LEN] = "*";
    struct result result;
    REQUIRE(cnf_tsget(results, name, &result, 0) == sizeof result);
    REQUIRE(result.task >= 0 && result.task < given && !is_done[result.task]++);
    REQUIRE(result.rank >= 0 && result.rank < workers);
    done++;
    return result;
}

static void master(long joiners, double least_seconds) {
    long first = cnf_getP(), workers = first + joiners, heard = 0, by_first = 0;
    double *last_heard = calloc(workers, sizeof *last_heard);
    double now, ready = 0, gap = 0, began = atof(getenv("STOPWATCH"));

    /* Enough to leave more in the queue than the newest P, which no joiner is given. */
    while (given < 2 * workers + 1) give();
    do {
        struct result result = collect(workers);
        now = seconds();
        REQUIRE(now - began < PATIENCE_SECONDS);
        give();
        if (done == 1) figure("first_task", now - began);
        if (ready && result.rank < first) {
            by_first++;
            if (now - last_heard[result.rank] > gap) gap = now - last_heard[result.rank];
        }
        if (!last_heard[result.rank] && ++heard == first) {
            ready = now;
            puts("ready");
            fflush(stdout);
        } else if (!last_heard[result.rank] && heard == workers) {
            printf("figure last_joined %.6f\n", result.taken);
        }
        last_heard[result.rank] = now;
    } while (heard < workers || now - ready < least_seconds);

    /* A worker that has fallen silent has a gap too. */
    for (long rank = 0; rank < first; rank++)
        if (now - last_heard[rank] > gap) gap = now - last_heard[rank];
    while (done < given) collect(workers);
    REQUIRE(cnf_tsput(tasks, "end", "", 0) >= 0);
    figure("gap", gap);
    if (by_first) figure("rate", (double)by_first / (now - ready));
}

static void worker(void) {
    struct result result = {.rank = atol(getenv("SNG_RANK"))};
    for (;;) {
        char name[TUPLENAME_LEN] = "*";
        int bytes = cnf_tsget(tasks, name, &result.task, 0);
        result.taken = seconds();
        REQUIRE(bytes >= 0);
        if (bytes == 0) break;

        /* The first is answered at once, since it times the launch. */
        if (result.task > 0) nanosleep(&(struct timespec){0, TASK_NANOSECONDS}, NULL);
        REQUIRE(cnf_tsput(results, name, &result, sizeof result) >= 0);
    }
    REQUIRE(cnf_tsput(tasks, "end", "", 0) >= 0);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 4);
    tasks = cnf_open("tasks", 0), results = cnf_open("results", 0);
    if (strcmp(argv[1], "master") == 0) master(atol(argv[2]), atof(argv[3]) / 1000);
    else worker();
    return 0;
}
