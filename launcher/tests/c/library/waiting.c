/* Modules that wait for each other for ever, and others that only seem to. */
#include "check.h"
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static char buffer[1 << 16];

static void await(const char *pattern) { CHECK(get(open_object("tasks"), pattern, buffer, 0) >= 0); }

static void put(char *space, char *name) { CHECK(cnf_tsput(open_object(space), name, "", 0) >= 0); }

static void misspell_tasks(void) {
    char name[128];
    for (int i = 0; i < 10; i++) {
        sprintf(name, "Task%d", i);
        put("tasks", name);
    }
    put("results", "stray\n");
    printf("no newline");
    fflush(stdout);
    await("done");
}

static void await_task(void) { await("task*"); }

static void crash_once_and_await(void) {
    await("Task*");
    if (open("crashed", O_CREAT | O_EXCL, 0600) >= 0) raise(SIGKILL);
    await_task();
}

static void *await_in_thread(void *pattern) {
    await(pattern);
    return NULL;
}

/* What is left is two threads, for neither a dead child nor a finished main thread can help. */
static void await_in_threads(void) {
    pthread_t thread;
    if (fork() == 0) _exit(0);
    CHECK(pthread_create(&thread, NULL, await_in_thread, "one") == 0);
    CHECK(pthread_create(&thread, NULL, await_in_thread, "two") == 0);
    pthread_exit(NULL);
}

static void flood(void) {
    for (int pipe = open_object("out");;) CHECK(cnf_write(pipe, buffer, sizeof buffer) == 1);
}

static void listen_to_the_other_pipe(void) { CHECK(cnf_read(open_object("back"), buffer, 1) == 1); }

static void nothing(void) {}

/* Sleeps without a stir until the test opens the other end. */
static void pass_gate(void) { CHECK(open("gate", O_RDONLY) >= 0); }

static void await_after_gate(void) {
    pass_gate();
    await("done");
}

static void *rescue(void *unused) {
    pass_gate();
    put("tasks", "task");
    return unused;
}

static void saved_by_a_thread(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, rescue, NULL) == 0);
    await_task();
}

static void leave_a_rescuer(void) {
    if (fork() == 0) exit(rescue(NULL) != NULL);
}

static void saved_by_a_child(void) {
    leave_a_rescuer();
    await_task();
}

static void leave(int signal_number) { _exit(signal_number != SIGALRM); }

static void saved_by_an_alarm(void) {
    signal(SIGALRM, leave);
    await_task();
}

/* Under --batch its puts wait for room while it does not, and it has yet to make that room. */
static void overfill_and_go_away(void) {
    int tasks = open_object("tasks");
    CHECK(cnf_tsput(tasks, "big1", buffer, 40000) == 400 && cnf_tsput(tasks, "big2", buffer, 40000) == 400);
    pass_gate();
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, await_in_thread, "big1") == 0 && pthread_join(thread, NULL) == 0);
    await("big2");
}

/* The second message is written without waiting, and is long enough for a filter to tell it apart. */
static void write_twice(void) {
    int pipe = open_object("out");
    CHECK(cnf_write(pipe, buffer, 1) == 1 && cnf_write(pipe, buffer, 1000) == 1);
}

static void write_and_await(void) {
    write_twice();
    await_task();
}

static void read_and_answer(void) {
    int pipe = open_object("out");
    CHECK(cnf_read(pipe, buffer, sizeof buffer) == 1 && cnf_read(pipe, buffer, sizeof buffer) == 1000);
    put("tasks", "task");
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    CASE(misspell_tasks) CASE(await_task) CASE(await_in_threads) CASE(flood) CASE(listen_to_the_other_pipe)
    CASE(crash_once_and_await) CASE(nothing) CASE(saved_by_a_thread) CASE(leave_a_rescuer) CASE(saved_by_a_child)
    CASE(saved_by_an_alarm) CASE(overfill_and_go_away)
    CASE(await_after_gate) CASE(write_twice) CASE(write_and_await) CASE(read_and_answer)
    return 2;
}
