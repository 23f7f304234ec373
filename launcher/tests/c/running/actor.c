/* Does what its arguments say, one after another. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sng.h"

static char buffer[1 << 20];

static void on_term(int number)
{
    (void)number;
    _exit(write(1, "tidied up\n", 10) != 10);
}

static volatile sig_atomic_t terms;

static void count_term(int number) { terms += number == SIGTERM; }

static void on_warning(int number)
{
    if (write(1, number == SIGUSR1 ? "USR1\n" : number == SIGUSR2 ? "USR2\n" : "XCPU\n", 5) != 5)
        _exit(1);
}

static void handle(int number, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};

    sigaction(number, &action, NULL);
}

/* Takes its time over SIGTERM, and then needs its space. */
static void save(void)
{
    int space = cnf_open("tasks", 0);

    handle(SIGTERM, count_term);
    puts("ready");
    while (!terms)
        usleep(2000);
    for (int i = 0; i < 15; i++)
        usleep(100000);
    if (cnf_tsput(space, "state", "x", 1) >= 0)
        printf("saved after %d SIGTERM\n", (int)terms);
}

/* Leaves a grandchild in a session of its own, with no parent of ours. */
static void escape(void)
{
    if (fork() != 0)
        return;
    setsid();
    if (fork() != 0)
        _exit(0);
    signal(SIGTERM, SIG_IGN);
    puts("escaped");
    for (;;)
        pause();
}

/* Each line takes two writes, which invites another process's line in between. */
static void chatter(void)
{
    for (int line = 0; line < cnf_getf(); line++) {
        printf("out %d ", (int)getpid());
        fflush(stdout);
        printf("%d\n", line);
        fprintf(stderr, "err %d ", (int)getpid());
        fprintf(stderr, "%d\n", line);
    }
}

static void ask(void)
{
    printf("Number? ");
    if (scanf("%99s", buffer) == 1)
        printf("got %s\n", buffer);
}

static void act(const char *verb)
{
    char pattern[128] = "never*";
    size_t length;

    if (!strcmp(verb, "ready")) {
        puts("ready");
    } else if (!strcmp(verb, "pause")) {
        for (;;)
            pause();
    } else if (!strcmp(verb, "spin")) {
        for (volatile int forever = 1; forever;)
            usleep(100);
    } else if (!strncmp(verb, "await-", 6)) {
        while (access(verb + 6, F_OK) != 0)
            usleep(2000);
    } else if (!strncmp(verb, "compute-", 8)) {
        for (volatile long sum = nice(19); access(verb + 8, F_OK) != 0;)
            for (int i = 0; i < 1000000; i++)
                sum += i;
    } else if (!strncmp(verb, "exit-", 5)) {
        exit(atoi(verb + 5));
    } else if (!strncmp(verb, "raise-", 6)) {
        raise(atoi(verb + 6));
    } else if (!strcmp(verb, "stubborn")) {
        signal(SIGTERM, SIG_IGN);
    } else if (!strcmp(verb, "tidy")) {
        signal(SIGTERM, on_term);
    } else if (!strcmp(verb, "heed")) {
        handle(SIGUSR1, on_warning);
        handle(SIGUSR2, on_warning);
        handle(SIGXCPU, on_warning);
    } else if (!strcmp(verb, "save")) {
        save();
    } else if (!strcmp(verb, "escape")) {
        escape();
    } else if (!strcmp(verb, "chatter")) {
        chatter();
    } else if (!strcmp(verb, "flood")) {
        for (;;)
            printf("%1000d\n", 1);
    } else if (!strcmp(verb, "half")) {
        printf("half a line");
        fflush(stdout);
    } else if (!strcmp(verb, "ask")) {
        ask();
    } else if (!strcmp(verb, "cat")) {
        while ((length = fread(buffer, 1, sizeof buffer, stdin)) > 0)
            fwrite(buffer, 1, length, stdout);
    } else if (!strcmp(verb, "put")) {
        cnf_tsput(cnf_open("tasks", 0), "task", "", 0);
    } else if (!strcmp(verb, "get")) {
        /* With a handler, a run in which all wait is no deadlock, and stays for the test to look at. */
        signal(SIGUSR1, on_term);
        printf("get returned %d\n", cnf_tsget(cnf_open("tasks", 0), pattern, buffer, 0));
    } else if (!strcmp(verb, "send")) {
        int space = cnf_open("tasks", 0), result;

        while ((result = cnf_tsput(space, "big", buffer, sizeof buffer)) >= 0)
            continue;
        printf("put returned %d\n", result);
    } else if (!strcmp(verb, "drain")) {
        printf("read returned %d\n", cnf_read(cnf_open("line", 0), buffer, sizeof buffer));
    } else {
        fprintf(stderr, "no such verb: %s\n", verb);
        exit(99);
    }
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        act(argv[i]);
    return 0;
}
