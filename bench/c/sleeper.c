/* A farm whose workers sleep, so that two cores can stand for many. It is both master and worker.
 *
 * The master reads the microseconds of each item from the file `costs` or else standard input, and
 * cuts them by the schedule in SCHEDULE. It puts all tasks first, except that `auto` keeps two out for
 * each worker. A task takes PER_TASK microseconds more than its items. Of every eight workers, one
 * takes SLOWDOWN times as long. From the factor CRASH_FROM the master aborts, and from HANG_FROM it
 * hangs. */
#include <assert.h>
#include <sng.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MOST_ITEMS = 100000 };

/* A task, which comes back as its result with the time filled in. */
struct chunk {
    long count, cost;
    double seconds;
};

static const char *setting(const char *name, const char *usual) {
    return getenv(name) ? getenv(name) : usual;
}

static void master(int tasks, int results) {
    static long up_to[MOST_ITEMS + 1];
    char name[TUPLENAME_LEN];
    long items = 0, cost, first, count, out = 0, total = 0;
    struct chunk chunk;

    while (getenv("HANG_FROM") && cnf_getf() >= atoi(getenv("HANG_FROM"))) pause();
    if (getenv("CRASH_FROM") && cnf_getf() >= atoi(getenv("CRASH_FROM"))) abort();

    FILE *costs = fopen("costs", "r");
    if (!costs) costs = stdin;
    for (; items < MOST_ITEMS && fscanf(costs, "%ld", &cost) == 1; items++)
        up_to[items + 1] = up_to[items] + cost;
    for (long worker = 0; worker < cnf_getP(); worker++) {
        sprintf(name, "R%ld", worker);
        assert(cnf_tsput(tasks, name, &worker, sizeof worker) >= 0);
    }

    const char *chosen = setting("SCHEDULE", "fixed");
    sng_schedule *schedule = sng_schedule_new(chosen, items, cnf_getP(), cnf_getf(), cnf_gett());
    long window = strcmp(chosen, "auto") ? items : 2 * cnf_getP();
    for (;; out--) {
        for (; out < window && (count = sng_schedule_next(schedule, &first)) > 0; out++) {
            chunk = (struct chunk){count, up_to[first + count] - up_to[first], 0};
            sprintf(name, "T%ld", first);
            assert(cnf_tsput(tasks, name, &chunk, sizeof chunk) >= 0);
        }
        if (out == 0) break;
        strcpy(name, "*");
        assert(cnf_tsget(results, name, &chunk, 0) == sizeof chunk);
        sng_schedule_done(schedule, chunk.count, chunk.seconds);
        total += chunk.cost;
    }
    assert(cnf_tsput(tasks, "Tend", "", 0) >= 0);
    assert(total == up_to[items]);
    sng_schedule_free(schedule);
    printf("slept for %ld items at factor %d\n", items, cnf_getf());
}

static void worker(int tasks, int results) {
    char name[TUPLENAME_LEN] = "R*";
    long rank, per_task = atol(setting("PER_TASK", "0"));
    struct chunk chunk;

    assert(cnf_tsget(tasks, name, &rank, 0) == sizeof rank);
    long slowdown = rank % 8 == 0 ? atol(setting("SLOWDOWN", "1")) : 1;
    for (;;) {
        strcpy(name, "T*");
        int bytes = cnf_tsget(tasks, name, &chunk, 0);
        assert(bytes >= 0);
        if (bytes == 0) break;

        double start = wall_clock();
        long micros = (chunk.cost + per_task) * slowdown;
        assert(nanosleep(&(struct timespec){micros / 1000000, micros % 1000000 * 1000}, NULL) == 0);
        chunk.seconds = (wall_clock() - start) / 1e6;
        assert(cnf_tsput(results, name, &chunk, sizeof chunk) >= 0);
    }
    assert(cnf_tsput(tasks, name, "", 0) >= 0);
}

int main(int argc, char **argv) {
    assert(argc == 2);
    (strcmp(argv[1], "master") ? worker : master)(cnf_open("tasks", 0), cnf_open("results", 0));
    return 0;
}
