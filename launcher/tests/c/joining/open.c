/* A farm that stays open for joiners. Its first argument is "master" or "worker".
 *
 * TASKS tasks take PAUSE microseconds each, and give two results. SHAPE is how it ends:
 *   passed   one end marker, which each worker puts back
 *   counted  P markers that are named like tasks
 *   summing  the same, and workers put only their sums, at the end
 *   counter  as "passed", and a worker draws a ticket before each task
 *   licensed the same with a licence, which it takes by a wildcard
 *   watching the same, and it waits for either a task or an order
 *   flagged  the same, and a joiner looks for a flag after each task, and finds it
 *   words    the same, and tasks are named by letters
 *   forking  the same, and each task starts a child and ends it with SIGTERM
 * The first P workers begin once the file "go" exists. With HOLD=0 or 1, a joiner stops in its first
 * task after so many results, until the file "release" exists. With CRASH, it aborts there, and with
 * STUCK=1 it waits for a tuple that never comes. */
#include <signal.h>
#include <sng.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int tasks, results;

static long setting(const char *name, long otherwise) { return getenv(name) ? atol(getenv(name)) : otherwise; }

static int is_shape(const char *shape) { return !strcmp(getenv("SHAPE") ? getenv("SHAPE") : "passed", shape); }

static void await_file(const char *name) {
    while (access(name, F_OK)) usleep(2000);
}

static void put(int space, const char *kind, long number, long value) {
    char name[TUPLENAME_LEN];
    snprintf(name, sizeof name, "%s%ld", kind, number);
    if (cnf_tsput(space, name, &value, sizeof value) < 0) exit(1);
}

static long get(int space, const char *pattern) {
    char name[TUPLENAME_LEN];
    long value;
    strcpy(name, pattern);
    if (cnf_tsget(space, name, &value, 0) < 0) exit(1);
    return value;
}

static int lead(void) {
    long count = setting("TASKS", 100), workers = cnf_getP(), sum = 0;
    int counts_markers = is_shape("counted") || is_shape("summing");
    put(tasks, "next", 0, 0);
    for (long at = 0; at < 10; at++) put(tasks, "licence", at, 0);
    for (long task = 0; task < count; task++) {
        char word[] = {'t', 'g' + task % 20, 'g' + task / 20, 0};
        put(tasks, is_shape("words") ? word : "t", task, task);
    }
    for (long at = 0; at < (counts_markers ? workers : 1); at++) put(tasks, counts_markers ? "t" : "t-end", count + at, -1);
    /* Anything that a joiner added would be taken for one of these. */
    for (long left = (is_shape("summing") ? 0 : 2 * count) + 2 * workers; left > 0; left--) sum += get(results, "*");
    printf("sum %ld, and %ld more\n", sum, (long)sng_count(results, "*"));
    return 0;
}

static void hold(long rank, long parts) {
    static int has_held;
    if (rank < cnf_getP() || setting("HOLD", setting("STUCK", 0) - 1) != parts || has_held++) return;
    printf("%ld holds a task, as process %d\n", rank, getpid());
    fflush(stdout);
    if (getenv("CRASH") && access("release", F_OK)) abort();
    if (getenv("STUCK")) get(tasks, "never");
    await_file("release");
}

static void end_a_child(int executes) {
    pid_t child = fork();
    if (!child && executes) execlp("sleep", "sleep", "1000", (char *)NULL);
    if (!child) for (;;) pause();
    usleep(2000);
    kill(child, SIGTERM);
    waitpid(child, NULL, 0);
}

static int work(void) {
    long rank = setting("SNG_RANK", 0), sum = 0, done = 0;
    char log[32];
    snprintf(log, sizeof log, "log%ld", rank);
    FILE *unflushed = fopen(log, "w");
    put(results, "hello", rank, 1000000);
    if (rank < cnf_getP()) await_file("go");
    for (;;) {
        if (is_shape("counter")) put(tasks, "next", 0, get(tasks, "next0") + 1);
        if (is_shape("licensed")) get(tasks, "licence*");
        if (is_shape("watching")) sng_wait(2, (int[]){tasks, tasks}, (const char *[]){"t*", "order*"}, SNG_FOREVER);
        long task = get(tasks, "t*");
        if (task < 0) break;
        if (is_shape("licensed")) put(tasks, "licence", 10 + task, 0);
        for (int executes = 0; is_shape("forking") && executes < 2; executes++) end_a_child(executes);
        hold(rank, 0);
        usleep(setting("PAUSE", 0));
        if (is_shape("summing")) {
            sum += 3 * task;
        } else {
            put(results, "first", task, task);
            hold(rank, 1);
            put(results, "second", task, 2 * task);
        }
        if (unflushed) fprintf(unflushed, "%ld\n", task);
        if (rank >= cnf_getP() && !done++) printf("%ld of %d works on %s\n", rank, cnf_getP(), getenv("SNG_HOST"));
        fflush(stdout);
        if (is_shape("flagged") && rank >= cnf_getP() && sng_count(tasks, "next*")) break;
    }
    if (!is_shape("counted") && !is_shape("summing")) put(tasks, "t-end", 0, -1);
    put(results, "last", rank, sum);
    return 0;
}

int main(int argc, char **argv) {
    tasks = cnf_open("tasks", 0);
    results = cnf_open("results", 0);
    return argc > 1 && !strcmp(argv[1], "master") ? lead() : work();
}
