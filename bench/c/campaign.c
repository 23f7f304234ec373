/* A farm that makes the same calls in every life, so that a journal can resume it. The arguments are
 * ROLE WAVES MICROSECONDS COMMITS: the waves of tasks, a task's length, and whether the master commits
 * after each wave. The macro WAVE is the tasks in each. The environment changes no call:
 *
 *   REACH  after so many waves the master makes the file "reached"
 *   HOLD   it then stands still
 *   LIFE   which run of the same command this is; workers then tally what they do again
 */
#include <fcntl.h>
#include <sng.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench.h"
#include "queue.h"

#ifndef WAVE
#define WAVE 10000
#endif

enum { END = -1, WORKERS = 2, LIVES = 16 };

static struct queue *tasks, *results;
static long waves;
static double length;

/* A file, so that it outlives the run. */
static struct {
    double again[LIVES][WORKERS];
    char is_done[];
} *tally;

static void open_tally(void) {
    size_t size = sizeof *tally + waves * WAVE;
    int file = open("tally", O_RDWR | O_CREAT, 0600);
    REQUIRE(cnf_getP() == WORKERS && atoi(getenv("LIFE")) < LIVES && ftruncate(file, size) == 0);
    REQUIRE((tally = mmap(0, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)) != MAP_FAILED);
}

static void put(struct queue *queue, long name, long number) {
    char payload[SMALL];
    stamp(payload, SMALL, number);
    queue_put(queue, name, payload);
}

static void farm_out(long first) {
    char seen[WAVE] = "";
    for (long task = first; task < first + WAVE; task++) put(tasks, task, task);
    for (long count = 0; count < WAVE; count++) {
        long index = stamped_number(queue_take(results), SMALL) - first;
        REQUIRE(index >= 0 && index < WAVE && !seen[index]++);
    }
}

static void master(int commits) {
    long wave = 0, reach = getenv("REACH") ? atol(getenv("REACH")) : -1;
    if (commits) REQUIRE(sng_restore(&wave, sizeof wave) >= 0);
    while (wave < waves) {
        farm_out(wave++ * WAVE);
        if (commits) REQUIRE(sng_commit(&wave, sizeof wave) == 0);
        if (wave != reach) continue;
        REQUIRE(close(creat("reached", 0600)) == 0);
        if (getenv("HOLD")) pause();
    }
    for (int worker = 0; worker < cnf_getP(); worker++) put(tasks, worker, END);
    figure("tasks", waves * WAVE);

    double most = 0;
    for (int at = 0; tally && at < LIVES * WORKERS; at++) {
        double again = tally->again[at / WORKERS][at % WORKERS];
        if (again > most) most = again;
    }
    if (tally) figure("again", most);
}

static void worker(void) {
    double *again = tally ? &tally->again[atoi(getenv("LIFE"))][sng_rank()] : NULL;
    for (long task; (task = stamped_number(queue_take(tasks), SMALL)) != END;) {
        if (length > 0)
            for (double end = seconds() + length; seconds() < end;) continue;
        if (tally && tally->is_done[task]++) *again += length;
        put(results, task, task);
    }
}

int main(int argc, char **argv) {
    REQUIRE(argc == 5);
    waves = atol(argv[2]), length = atof(argv[3]) / 1e6;
    tasks = queue_open("tasks", SMALL), results = queue_open("results", SMALL);
    if (getenv("LIFE")) open_tally();
    if (strcmp(argv[1], "master") == 0) master(atoi(argv[4]));
    else worker();
    return 0;
}
