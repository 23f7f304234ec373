/* Calls that kill their module in the gaps between them, as the environment says. */
#include <signal.h>
#include <sng.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (printf("WRONG: line %d: %s\n", __LINE__, #condition), exit(9)))

static int is_worker;
static pid_t first_process;
static _Atomic long *gaps;

/* A child's gaps count among its parent's. */
__attribute__((constructor)) static void share_gaps(void) {
    gaps = mmap(0, sizeof *gaps, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    first_process = getpid();
}

static inline void await_file(const char *name) {
    while (access(name, F_OK) != 0) usleep(2000);
}

static long setting(const char *name, long otherwise) {
    return getenv(name) ? atol(getenv(name)) : otherwise;
}

/* `key` ends with its colon. */
static int from_ticket(const char *key) {
    const char *found = strstr(getenv("SNG_TICKET"), key);
    return found ? atoi(found + strlen(key)) : 0;
}

static int attempt(void) { return from_ticket("\"attempt\":"); }
static int module(void) { return from_ticket("\"module\":"); }

/* The first attempt dies in the gap GAP. With ODDS, each of the first LIVES dies in one gap of so many. */
static void gap(void) {
    long number = (*gaps)++, odds = attempt() < setting("LIVES", 9999) ? setting("ODDS", 0) : 0;
    unsigned long mixed = (number * 1000003UL + attempt() * 7919UL + module()) * 0x9e3779b97f4a7c15;
    if (!is_worker) return;
    if ((attempt() == 0 && number == setting("GAP", -1)) || (odds && (mixed >> 33) % odds == 0))
        kill(first_process, SIGKILL);
}

static inline void put(int space, long value, const char *format, long number) {
    char name[TUPLENAME_LEN];
    sprintf(name, format, number);
    CHECK(cnf_tsput(space, name, &value, sizeof value) >= 0);
    gap();
}

/* A miss gives -2. */
static inline long fetch(int takes, int space, const char *pattern, int how) {
    char name[TUPLENAME_LEN];
    long value = -2;
    strcpy(name, pattern);
    CHECK((takes ? cnf_tsget : cnf_tsread)(space, name, &value, how) >= 0);
    gap();
    return value;
}

static inline long get(int space, const char *pattern) { return fetch(1, space, pattern, 0); }
static inline long look(int space, const char *pattern) { return fetch(0, space, pattern, 0); }
