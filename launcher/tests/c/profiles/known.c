/* A farm whose times are known, since it sleeps. It is both master and worker, and the environment
 * shapes it. Times are microseconds.
 *
 *   TASKS, TASK        how many tasks there are, and what each takes
 *   BYTES              the size of a task and of a result
 *   HEAD               what the master takes at first
 *   MUSTER             the master begins once every worker waits, so that each gets a task
 *   AWAITED            a task's time begins once the master waits for its result
 *   SLOW_HOST          where tasks take three times as long
 *   ABORT_AT           the task at which a worker aborts
 *   IN_PLACE           tasks are reserved and borrowed
 *   MOTLEY             neighbouring names differ in a letter that is no digit
 *   HANG               the master never ends the workers
 *
 * If TOOK is set, each worker writes two measures of every task's nanoseconds to `took.PID`: without
 * the gets on either side of it, and with them. */
#include <assert.h>
#include <sng.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int tasks, results, bytes, in_place, is_motley;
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
    sprintf(name, "%c%ld", is_motley ? 'g' + (int)(number % 20) : 'n', *(long *)value = number);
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

static void await_waiters(int space, int count) {
    while (sng_waiters(space, "n1") < count) labour(1000);
}

static void master(long count) {
    labour(setting("HEAD", 0));
    if (getenv("MUSTER")) await_waiters(tasks, cnf_getP());
    for (long task = 1; task <= count; task++) put(tasks, task);
    for (long task = 1; task <= count; task++) take(results);
    puts("collected");
    fflush(stdout);
    while (getenv("HANG")) pause();
    put(tasks, 0);
}

static void worker(void) {
    char text[256];
    long usual = setting("TASK", 0), fatal = setting("ABORT_AT", 0);
    int is_awaited = setting("AWAITED", 0);

    gethostname(text, sizeof text);
    long slowdown = getenv("SLOW_HOST") && strcmp(text, getenv("SLOW_HOST")) == 0 ? 3 : 1;
    sprintf(text, "took.%d", (int)getpid());
    FILE *took = getenv("TOOK") ? fopen(text, "w") : NULL;
    long asked = now();
    for (long task = take(tasks); task != 0;) {
        long start = took ? now() : 0;
        if (task == fatal) abort();
        if (is_awaited) await_waiters(results, 1);
        labour(slowdown * usual);
        put(results, task);
        long end = took ? now() : 0;
        task = take(tasks);
        if (took) fprintf(took, "%ld %ld\n", end - start, now() - asked);
        asked = end;
    }
    put(tasks, 0);
}

int main(int argc, char **argv) {
    assert(argc == 2);
    tasks = cnf_open("tasks", 0), results = cnf_open("results", 0);
    in_place = setting("IN_PLACE", 0), is_motley = setting("MOTLEY", 0);
    payload = calloc(1, bytes = setting("BYTES", sizeof *payload));
    if (strcmp(argv[1], "master") == 0) master(setting("TASKS", 100));
    else worker();
    return 0;
}
