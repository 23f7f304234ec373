/* A stateless worker that has a child or a thread, as HELPER says, make the calls of some tasks. */
#include <pthread.h>
#include <sys/wait.h>

#include "fuse.h"

enum { TASKS = 6, END = -1 };

static int tasks, results;

static void master(void) {
    put(results, 0, "total", 0);
    for (long task = 0; task < TASKS; task++) put(tasks, task, "t%ld", task);
    put(tasks, END, "t-end", 0);
    get(results, "bye");
    CHECK(get(results, "total") == (1 << TASKS) - 1);
    CHECK(sng_count(results, "part*") == TASKS && sng_count(results, "*") == 2 * TASKS);
    puts("correct");
}

static void *help(void *task) {
    put(results, get(results, "total") + (1 << *(long *)task), "total", 0);
    put(results, 0, "part%ld", *(long *)task);
    return 0;
}

static void delegate(long task) {
    pthread_t thread, elder;
    int status;
    if (strcmp(getenv("HELPER"), "thread") == 0) {
        /* As an earlier helper that is slow to end would, it changes this one's age. */
        int lingers = (task + attempt()) % 2;
        if (lingers) CHECK(pthread_create(&elder, 0, stand_by, 0) == 0);
        CHECK(pthread_create(&thread, 0, help, &task) == 0 && pthread_join(thread, 0) == 0);
        if (lingers) CHECK(pthread_cancel(elder) == 0 && pthread_join(elder, 0) == 0);
    } else if (fork() == 0) {
        help(&task);
        _exit(0);
    } else {
        CHECK(wait(&status) > 0 && status == 0);
    }
}

/* The tasks from FIRST on have helpers, but for one. Those before can be skipped. */
static void worker(void) {
    for (long task; (task = get(tasks, "t*")) != END;) {
        if (task >= setting("FIRST", 0) && task != TASKS - 2) delegate(task);
        else help(&task);
        put(results, task, "r%ld", task);
    }
    put(results, 0, "bye", 0);
}

int main(int argc, char **argv) {
    (void)argc;
    tasks = cnf_open("tasks", 0), results = cnf_open("results", 0);
    play(argv[1]);
    (strcmp(argv[1], "master") == 0 ? master : worker)();
    return 0;
}
