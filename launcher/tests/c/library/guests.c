/* The library among a program's own threads, children, signals and exit handlers. */
#include "check.h"
#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 8, ROUNDS = 300 };

static int space;

static int open_sockets(void) {
    int count = 0;
    DIR *fds = opendir("/proc/self/fd");
    for (struct dirent *fd; (fd = readdir(fds));) {
        char target[64] = "";
        if (atoi(fd->d_name) > 2 && readlinkat(dirfd(fds), fd->d_name, target, 63) > 0)
            count += strncmp(target, "socket:", 7) == 0;
    }
    closedir(fds);
    return count;
}

static void succeeded(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* Each thread waits for a tuple that only the one before it can put. */
static void *pass_on(void *argument) {
    long me = (long)argument, token;
    char mine[32], next[32];
    sprintf(mine, "for%ld", me);
    sprintf(next, "for%ld", (me + 1) % THREADS);
    for (long round = 0; round < ROUNDS; round++) {
        CHECK(get(space, mine, &token, 0) == sizeof token && token == round * THREADS + me);
        token++;
        CHECK(cnf_tsput(space, next, &token, sizeof token) == 400);
    }
    return NULL;
}

static void threads(void) {
    pthread_t all[THREADS];
    long token = 0;
    int sockets = open_sockets();
    for (long i = 0; i < THREADS; i++) CHECK(pthread_create(&all[i], NULL, pass_on, (void *)i) == 0);
    CHECK(cnf_tsput(space, "for0", &token, sizeof token) == 400);
    for (int i = 0; i < THREADS; i++) pthread_join(all[i], NULL);
    CHECK(open_sockets() == sockets);
}

static void *wait_for_children(void *unused) {
    CHECK(get(space, "children done", NULL, 0) == 0);
    return unused;
}

static void children(void) {
    pthread_t blocked;
    CHECK(pthread_create(&blocked, NULL, wait_for_children, NULL) == 0);
    CHECK(system("exit 0") == 0);
    for (int i = 0; i < 50; i++) {
        int value = -1;
        pid_t child = fork();
        if (child == 0) {
            CHECK(open_sockets() == 0);
            if (i % 2) CHECK(cnf_tsput(space, "from child", &i, sizeof i) == 400);
            exit(0);
        }
        if (i % 2) CHECK(get(space, "from child", &value, 0) == sizeof i && value == i);
        succeeded(child);
    }
    CHECK(cnf_tsput(space, "children done", "", 0) == 400);
    pthread_join(blocked, NULL);
}

static void killed_waiter(void) {
    for (int i = 0; i < 100; i++) {
        int value = -1;
        pid_t child = fork();
        if (child == 0) {
            cnf_tsput(space, "about to wait", "", 0);
            exit(get(space, "task", &value, 0));
        }
        CHECK(get(space, "about to wait", NULL, 0) == 0);
        usleep(i * 10);
        CHECK(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
        CHECK(cnf_tsput(space, "task", &i, sizeof i) == 400);
        CHECK(get(space, "task", &value, 0) == sizeof i && value == i);
    }
}

static void dies_before_its_child(void) {
    if (fork() == 0) {
        cnf_tsput(space, "child is up", "", 0);
        for (;;) pause();
    }
    get(space, "child is up", NULL, 0);
    raise(SIGKILL);
}

static volatile sig_atomic_t interruptions;

static void count_interruption(int signal_number) {
    (void)signal_number;
    interruptions++;
}

static void signals(void) {
    static int sent[1 << 20], received[1 << 20];
    struct sigaction action = {.sa_handler = count_interruption};
    struct itimerval often = {{0, 200}, {0, 200}};
    CHECK(sigaction(SIGALRM, &action, NULL) == 0 && setitimer(ITIMER_REAL, &often, NULL) == 0);
    for (int i = 0; i < 10 || interruptions < 100; i++) {
        sent[(i * 9973) % (1 << 20)] = i;
        CHECK(cnf_tsput(space, "big", sent, sizeof sent) == 400);
        CHECK(get(space, "big", received, 0) == sizeof sent && memcmp(sent, received, sizeof sent) == 0);
    }
    CHECK(sigaction(SIGPIPE, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
}

static void last_words(void) {
    char value[2];
    if (cnf_tsput(space, "last", "ok", 2) == 400 && get(space, "last", value, 0) == 2)
        printf("exit_handler passed\n");
}

static void exit_handler(void) {
    atexit(last_words);
    cnf_term();
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    space = open_object("first");
    CASE(threads) CASE(children) CASE(killed_waiter) CASE(dies_before_its_child) CASE(signals)
    CASE(exit_handler)
    return 2;
}
