/* A death at any instant, inside a call too. */
#include <time.h>

#include "mortal.h"

static inline void die_within(long microseconds) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec when = {{0, 0}, {0, 0}};
    timer_t timer;
    srand(getpid());
    when.it_value.tv_nsec = 1 + rand() % (1000 * microseconds);
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &when, 0) == 0);
}

/* With FUSE, each of the first attempts gets about so many steps further than the last, and is
 * killed within 2 ms of that. Steps keep their meaning on a busy machine, as times would not. */
static inline void step(void) {
    static long steps;
    long fuse = setting("FUSE", 0);
    if (fuse && attempt() < 12 && steps++ == attempt() * fuse + getpid() % fuse) die_within(2000);
}

/* VICTIM names the part that dies in its gaps. With STALL, its replacement waits to be killed. */
static inline void play(const char *part) {
    if (attempt() > 0 && setting("STALL", 0) && fopen("stalled", "w")) pause();
    is_worker = getenv("VICTIM") && !strcmp(getenv("VICTIM"), part);
}

/* For a thread that makes no calls. */
static inline void *stand_by(void *nothing) { return pause(), nothing; }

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
    step();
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
