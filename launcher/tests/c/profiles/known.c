/* A farm whose times are known, since it sleeps. It is both master and worker, and the environment
 * shapes it. Times are microseconds.
 *
 *   TASKS, TASK        how many tasks there are, and what each takes
 *   LAST               what the last one takes instead
 *   BYTES              the size of a task and of a result
 *   ROUNDS             how often the master hands them all out and collects them
 *   HEAD, TAIL         what the master takes at first and at last
 *   MAKE, USE          what it takes for each task, and for each result
 *   LOOKS              how often a task looks for a tuple that is not there
 *   SLOW_HOST          where tasks take three times as long
 *   ABORT_AT           the task at which a worker aborts
 *   IN_PLACE           tasks are reserved and borrowed
 *   HANG               the master never ends the workers
 *
 * Each worker writes its own measure of every task's nanoseconds to `took.PID`, if TOOK is set. */
#include <assert.h>
#include <sng.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int tasks, results, bytes, in_place;
static long *payload;

static long setting(const char *name, long usual) { return getenv(name) ? atol(getenv(name)) : usual; }

static void labour(long micros) {
    if (micros) nanosleep(&(struct timespec){micros / 1000000, micros % 1000000 * 1000}, NULL);
}

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void put(int space, long number) {
    char name[TUPLENAME_LEN];
    void *value = payload;

    assert(!in_place || sng_reserve(space, &value, bytes) == 0);
    sprintf(name, "n%ld", *(long *)value = number);
    assert((in_place ? sng_put(name, value, bytes) : cnf_tsput(space, name, value, bytes)) >= 0);
}

static long take(int space) {
    char name[TUPLENAME_LEN] = "*";
    const void *value = payload;
    int size = in_place ? sng_borrow_get(space, name, &value, 0) : cnf_tsget(space, name, payload, 0);

    assert(size == bytes);
    long number = *(const long *)value;
    if (in_place) sng_release(value);
    return number;
}

static void master(long count) {
    long make = setting("MAKE", 0), use = setting("USE", 0);

    labour(setting("HEAD", 0));
    for (long round = setting("ROUNDS", 1); round > 0; round--) {
        for (long task = 1; task <= count; task++) labour(make), put(tasks, task);
        for (long task = 1; task <= count; task++) take(results), labour(use);
    }
    labour(setting("TAIL", 0));
    puts("collected");
    fflush(stdout);
    while (getenv("HANG")) pause();
    put(tasks, 0);
}

static void worker(long count) {
    char text[256];
    long usual = setting("TASK", 0), last = setting("LAST", usual), fatal = setting("ABORT_AT", 0);
    long looks = setting("LOOKS", 0);

    gethostname(text, sizeof text);
    long slowdown = getenv("SLOW_HOST") && strcmp(text, getenv("SLOW_HOST")) == 0 ? 3 : 1;
    sprintf(text, "took.%d", (int)getpid());
    FILE *took = getenv("TOOK") ? fopen(text, "w") : NULL;
    for (long task; (task = take(tasks)) != 0;) {
        long start = took ? now() : 0;
        if (task == fatal) abort();
        for (long look = 0; look < looks; look++) cnf_tsread(tasks, strcpy(text, "news"), payload, -1);
        labour(slowdown * (task == count ? last : usual));
        put(results, task);
        if (took) fprintf(took, "%ld\n", now() - start);
    }
    put(tasks, 0);
}

int main(int argc, char **argv) {
    assert(argc == 2);
    tasks = cnf_open("tasks", 0), results = cnf_open("results", 0);
    in_place = setting("IN_PLACE", 0);
    payload = calloc(1, bytes = setting("BYTES", sizeof *payload));
    (strcmp(argv[1], "master") ? worker : master)(setting("TASKS", 100));
    return 0;
}
