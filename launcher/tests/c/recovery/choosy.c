/* A worker whose puts depend on what the added calls told it, which a replacement must be told again. */
#include "fuse.h"

enum { TASKS = 4 };

static int tasks, results, notes;

static void master(void) {
    char name[TUPLENAME_LEN];
    long task[2] = {0, 0};
    for (; task[0] <= TASKS; task[0]++) {
        sprintf(name, "t%ld", task[0]);
        CHECK(cnf_tsput(tasks, name, task, task[0] ? 16 : 8) >= 0);
    }
    CHECK(get(results, "done") == 0);
    /* One for each task: its count, its timeout, its wait, and the two that were put together. */
    CHECK(sng_count(results, "count1_*") == TASKS && sng_count(results, "late*") == TASKS);
    CHECK(sng_count(results, "ready1_*") == TASKS && sng_count(results, "many2_*") == TASKS);
    CHECK(sng_count(results, "*") == 4 * TASKS && sng_count(notes, "*") == 0);
    puts("correct");
}

/* Each answer would differ if it were asked again after the calls that follow it. */
static void work(long task) {
    char names[2][128] = {"n1", "n2"}, format[32];
    const char *patterns[] = {"n2", "n1"};
    int ids[] = {notes, notes};
    long values[2] = {0, 0};
    int late = sng_get(notes, "n1", 0, values, 8, 0, 1) == SNG_TIMED_OUT;
    gap();
    put(notes, 0, "n%ld", 1);
    int count = sng_count(notes, "n*") + sng_waiters(notes, "n1");
    gap();
    int ready = sng_wait(2, ids, patterns, SNG_FOREVER);
    gap();
    put(results, 0, late ? "late%ld" : "early%ld", task);
    sprintf(format, "count%d_%%ld", count), put(results, 0, format, task);
    sprintf(format, "ready%d_%%ld", ready), put(results, 0, format, task);
    CHECK(sng_put_many(notes, 2, names, values, 8, 0) == 2);
    gap();
    sprintf(format, "many%d_%%ld", sng_get_many(notes, "n?", 2, 0, values, 8, 0, 0));
    gap();
    put(results, 0, format, task);
}

/* Its buffer grows once, so a replacement starts with one that is too small for its task. */
static void worker(void) {
    long task[2];
    for (int size = 8;;) {
        int length = sng_get(tasks, "t*", 0, task, size, &size, SNG_FOREVER);
        gap();
        if (length == SNG_TOO_LARGE) continue;
        CHECK(length > 0 && sng_rank() == 0);
        if (task[0] == TASKS) return put(results, 0, "done", 0);
        work(task[0]);
    }
}

int main(int argc, char **argv) {
    (void)argv;
    tasks = cnf_open("tasks", 0), results = cnf_open("results", 0), notes = cnf_open("notes", 0);
    play(argc == 1 ? "worker" : "master");
    (argc == 1 ? worker : master)();
    return 0;
}
