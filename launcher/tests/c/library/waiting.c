/* Modules that wait for each other for ever, and others that only seem to. */
#include "check.h"
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>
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

static pthread_t spawn(void *(*function)(void *), void *argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, argument) == 0);
    return thread;
}

static void *await_in_thread(void *pattern) {
    await(pattern);
    return NULL;
}

/* What is left is two threads, for neither a dead child nor a finished main thread can help. */
static void await_in_threads(void) {
    if (fork() == 0) _exit(0);
    spawn(await_in_thread, "one");
    spawn(await_in_thread, "two");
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
    spawn(rescue, NULL);
    await_task();
}

static void leave_a_rescuer(void) {
    if (fork() == 0) exit(rescue(NULL) != NULL);
}

static void saved_by_a_child(void) {
    leave_a_rescuer();
    await_task();
}

static void leave(int signal_number) { _exit(signal_number != SIGALRM && signal_number != SIGHUP); }

static void saved_by_an_alarm(void) {
    signal(SIGALRM, leave);
    await_task();
}

static void *take_lock(void *lock) {
    CHECK(pthread_mutex_lock(lock) == 0);
    return NULL;
}

static void await_behind_a_join_and_a_lock(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    take_lock(&lock);
    spawn(take_lock, &lock);
    pthread_join(spawn(await_in_thread, "done"), NULL);
}

static void await_here_and_in_a_child(void) {
    CHECK(fork() >= 0);
    await_task();
}

static void saved_by_a_joined_thread(void) {
    pthread_t thread = spawn(await_in_thread, "task*");
    CHECK(pthread_join(spawn(rescue, NULL), NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static sem_t *semaphore_in_a_file(void) {
    int file = open("semaphore", O_RDWR | O_CREAT, 0600);
    CHECK(file >= 0 && ftruncate(file, sizeof(sem_t)) == 0);
    sem_t *semaphore = mmap(NULL, sizeof(sem_t), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(semaphore != MAP_FAILED);
    return semaphore;
}

static void saved_by_an_outsider(void) {
    sem_t *semaphore = semaphore_in_a_file();
    CHECK(sem_init(semaphore, 1, 0) == 0);
    pthread_t thread = spawn(await_in_thread, "task*");
    CHECK(sem_wait(semaphore) == 0);
    put("tasks", "task");
    CHECK(pthread_join(thread, NULL) == 0);
}

static void be_the_outsider(void) { CHECK(sem_post(semaphore_in_a_file()) == 0); }

/* For these two the test sends SIGHUP, which alone is no reason to wait, to cut the hour short. */
static void saved_by_a_time_limit(void) {
    sem_t semaphore;
    CHECK(sem_init(&semaphore, 0, 0) == 0 && signal(SIGHUP, leave) != SIG_ERR);
    spawn(await_in_thread, "task*");
    sem_timedwait(&semaphore, &(struct timespec){.tv_sec = time(NULL) + 3600});
}

static void saved_by_a_timer(void) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGHUP};
    CHECK(signal(SIGHUP, leave) != SIG_ERR && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 3600}, NULL) == 0);
    await_task();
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
    CASE(saved_by_an_alarm) CASE(saved_by_a_time_limit) CASE(saved_by_a_timer) CASE(saved_by_a_joined_thread)
    CASE(saved_by_an_outsider) CASE(be_the_outsider) CASE(await_behind_a_join_and_a_lock) CASE(await_here_and_in_a_child)
    CASE(await_after_gate) CASE(write_twice) CASE(write_and_await) CASE(read_and_answer)
    return 2;
}
