/* A death at any instant, inside a call too. */
#include <time.h>

#include "mortal.h"

/* With FUSE, the first LIVES attempts are each killed within so many microseconds. */
static inline void light_fuse(void) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec when = {{0, 0}, {0, 0}};
    timer_t timer;
    if (!setting("FUSE", 0) || attempt() >= setting("LIVES", 8)) return;
    srand(getpid());
    when.it_value.tv_nsec = 1000 * (1 + rand() % setting("FUSE", 0));
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &when, 0) == 0);
}

/* VICTIM names the part that dies in its gaps. */
static inline void play(const char *part) {
    is_worker = getenv("VICTIM") && !strcmp(getenv("VICTIM"), part);
}

static inline int open_file(const char *name, const char *mode) {
    int id = cnf_open(name, mode);
    CHECK(id > 0);
    gap();
    return id;
}

static inline void print_to(int file, const char *format, long number) {
    char line[64];
    sprintf(line, format, number);
    CHECK(cnf_fputs(file, line, sizeof line) == 1);
    gap();
}

static inline long read_number(int file) {
    char line[64];
    CHECK(cnf_fgets(file, line, sizeof line) > 0);
    gap();
    return atol(line);
}

static inline void close_file(int file) {
    CHECK(cnf_close(file) == 0);
    gap();
}
