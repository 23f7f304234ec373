/* A worker whose helpers all begin with the same call, and differ in their numbers. HELPER makes
 * them threads, children or programs. In the replacement they call in the opposite order. */
#include <pthread.h>
#include <sys/wait.h>

#include "fuse.h"

enum { HELPERS = 3 };

static int tasks, results;

static void master(void) {
    for (long task = 0; task < HELPERS; task++) put(tasks, task, "t%ld", task);
    while (sng_count(results, "r*") < HELPERS) usleep(1000);
    put(results, 0, "go", 0);
    for (long number = 0; number < HELPERS; number++) {
        char name[TUPLENAME_LEN];
        sprintf(name, "claim%ld", number);
        sprintf(name, "r%ld", get(results, name));
        CHECK(get(results, name) % HELPERS == number);
    }
    put(results, 0, "bye", 0);
    puts("correct");
}

static void *help(void *argument) {
    long number = (long)argument;
    usleep(50000 * (attempt() == 0 ? number : HELPERS - number));
    long task = get(tasks, "t*");
    /* As a timing would, this differs from one attempt to the next. */
    put(results, number + HELPERS * attempt(), "r%ld", task);
    look(results, "go");
    /* Only a call that ends after the others have begun shows that they ran together. */
    put(results, 0, "met%ld", number);
    look(results, "met0"), look(results, "met1"), look(results, "met2");
    if (attempt() == 0) kill(0, SIGKILL);
    put(results, task, "claim%ld", number);
    look(results, "bye");
    return 0;
}

static void worker(void) {
    pthread_t threads[HELPERS];
    int are_threads = strcmp(getenv("HELPER"), "thread") == 0;
    if (attempt() > 0 && setting("BYSTANDER", 0)) pthread_create(threads, 0, stand_by, 0);
    for (long number = 0; number < HELPERS; number++) {
        char digit[] = {'0' + number, 0};
        if (are_threads) CHECK(pthread_create(&threads[number], 0, help, (void *)number) == 0);
        if (are_threads || fork() > 0) continue;
        if (strcmp(getenv("HELPER"), "program") == 0) execl("/proc/self/exe", "twins", digit, NULL);
        help((void *)number);
        _exit(0);
    }
    for (long number = 0; number < HELPERS; number++)
        CHECK(are_threads ? pthread_join(threads[number], 0) == 0 : wait(0) > 0);
}

int main(int argc, char **argv) {
    (void)argc;
    tasks = cnf_open("tasks", 0), results = cnf_open("results", 0);
    if (strcmp(argv[1], "master") == 0) master();
    else if (strcmp(argv[1], "worker") == 0) worker();
    else help((void *)atol(argv[1]));
    return 0;
}
