/* Modules that fault, stop or take signals within a call, damage the store, or outlive its daemon. */
#include "check.h"
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>

/* A small value is copied under its space's lock, and a large one before that is taken. */
enum { SMALL = 4000, LARGE = 1 << 20, TICKS = 3000 };

static int tasks, results;
static char large[LARGE], *store;

static void say(const char *line) {
    puts(line);
    fflush(stdout);
}

static void has_a_store(void) { CHECK(find_store(NULL, &store)); }

static void has_no_store(void) { CHECK(!find_store(NULL, &store)); }

/* Whether it may lock its memory or not, the store must not be given all its pages. */
static void lock_memory_and_join(void) {
    unsigned char is_resident = 0;
    if (fork() == 0) {
        mlockall(MCL_FUTURE);
        CHECK(cnf_tsput(tasks, "joined", "", 0) == 400);
        size_t length = find_store(NULL, &store);
        CHECK(mincore(store + length - sysconf(_SC_PAGESIZE), 1, &is_resident) == 0);
        _exit(is_resident & 1);
    }
    int status;
    CHECK(wait(&status) > 0 && status == 0);
}

static char *trap;
static void (*on_fault)(void);

static void handle_fault(int signal_number) {
    (void)signal_number;
    on_fault();
    CHECK(mprotect(trap, LARGE, PROT_READ | PROT_WRITE) == 0);
}

/* Zeros, of which the second half faults once. That interrupts a call at a known point. */
static char *trapped(int length, void (*handler)(void)) {
    char *pages = mmap(NULL, 2 * LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(trap = pages + LARGE, LARGE, PROT_NONE) == 0);
    on_fault = handler;
    signal(SIGSEGV, handle_fault);
    return trap - length / 2;
}

static void die(void) { raise(SIGKILL); }

static void stop(void) { raise(SIGSTOP); }

static void die_halfway(const char *name, int length, int is_reading) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        char *buffer = trapped(length, die);
        _exit(is_reading ? cnf_tsread(tasks, (char *)name, buffer, 0) : cnf_tsput(tasks, name, buffer, length));
    }
    CHECK(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
}

/* The dead have had more than the limit of 4 MiB in hand. */
static void outlive_half_copies(void) {
    for (int round = 1; round <= 20; round++) {
        int length = round % 2 ? SMALL : LARGE;
        memset(large, round, length);
        CHECK(cnf_tsput(tasks, "whole", large, length) == 400);
        die_halfway("new", length, 0);
        die_halfway("whole", length, 0);
        die_halfway("whole", length, 1);
        memset(large, 0, length);
        CHECK(get(tasks, "*", large, 0) == length && large[0] == round && !memcmp(large, large + 1, length - 1));
        CHECK(sng_count(tasks, "*") == 0);
    }
}

static void stop_under_the_lock(void) {
    CHECK(cnf_tsput(tasks, "first", trapped(SMALL, stop), SMALL) == 400);
}

static void put_behind_the_stopped(void) {
    char name[TUPLENAME_LEN] = "*";
    await_file("stopped");
    CHECK(cnf_tsput(results, "elsewhere", "", 0) == 400);
    say("another space is free");
    CHECK(cnf_tsput(tasks, "second", "", 0) == 400);
    CHECK(cnf_tsget(tasks, name, large, 0) == SMALL && strcmp(name, "first") == 0);
}

static void call_under_the_lock(void) {
    CHECK(cnf_tsput(tasks, "second", large, 64 << 10) == 400 && cnf_tsput(results, "other", "", 0) == 400);
    CHECK(get(tasks, "*", large, -1) == TSGET_ER && sng_count(tasks, "*") < 0);
}

static void put_from_a_handler(void) {
    CHECK(cnf_tsput(tasks, "first", trapped(SMALL, call_under_the_lock), SMALL) == 400);
    CHECK(get(tasks, "*", large, -1) == SMALL && get(tasks, "*", large, -1) == 64 << 10);
    CHECK(sng_count(results, "other") == 1);
}

/* Under --batch, requests wait for the earlier put, which cannot leave while the log is locked. */
static void call_behind_the_log(void) {
    CHECK(cnf_tsput(tasks, "earlier", "", 0) == 400);
    CHECK(cnf_tsput(tasks, "first", trapped(SMALL, call_under_the_lock), SMALL) == 400);
    CHECK(sng_count(tasks, "*") == 3 && sng_count(results, "other") == 1);
}

static int accepted;

/* Nothing can be stored before it returns, so it must be refused rather than wait. */
static void put_too_much(void) {
    CHECK(cnf_tsput(tasks, "second", large, LARGE) == TSPUT_ER);
    while (cnf_tsput(tasks, numbered("more", accepted), large, SMALL) == 400) accepted++;
}

static void put_too_much_from_a_handler(void) {
    CHECK(cnf_tsput(tasks, "first", trapped(SMALL, put_too_much), SMALL) == 400);
    CHECK(accepted > 1 && sng_count(tasks, "more*") == accepted);
}

static volatile sig_atomic_t ticks;

/* It sets the timer anew, so that the program gets some time however long the put takes. */
static void tick(int signal_number) {
    char name[] = {'k', 'a' + ticks / 256, 'a' + ticks / 16 % 16, 'a' + ticks % 16, 0};
    int number = ticks;
    struct itimerval soon = {{0, 0}, {0, 20 + number % 50}};
    (void)signal_number;
    CHECK(cnf_tsput(tasks, name, &number, sizeof number) == 400);
    if (++ticks < TICKS) setitimer(ITIMER_REAL, &soon, NULL);
}

static void farm_under_a_timer(void) {
    int sent = 0, sum = 0, number;
    signal(SIGALRM, tick);
    for (; ticks < TICKS; sent++) {
        memcpy(large, &sent, sizeof sent);
        CHECK(cnf_tsput(tasks, numbered("t", sent), large, sent % 16 ? 64 : 20000) == 400);
        if (sent >= 100) CHECK(get(results, "*", &number, 0) == sizeof number);
        sum += sent - (sent >= 100 ? number : 0);
        /* By now its own calls have allocated what they need. */
        if (sent == 2000) raise(SIGALRM);
    }
    for (int i = 0; i < 100; i++, sum -= number) CHECK(get(results, "*", &number, 0) == sizeof number);
    for (int i = 0; i < TICKS; i++) CHECK(get(tasks, "k*", &number, -1) == sizeof number && number == i);
    CHECK(sum == 0 && sng_count(tasks, "*") == 0 && cnf_tsput(tasks, "the end", "", 0) == 400);
}

static _Atomic int laps[4], handled, is_over;

static void put_in_turn(int signal_number) {
    (void)signal_number;
    CHECK(cnf_tsput(tasks, "handled", large, cnf_getf()) != TSPUT_ER);
    handled++;
}

static void *put_and_get(void *number) {
    char name[] = {'a' + (long)number, 0}, value[16000] = "";
    for (; !is_over; laps[(long)number]++)
        CHECK(cnf_tsput(tasks, name, value, cnf_getf()) == 400 && get(tasks, name, value, 0) == cnf_getf());
    return NULL;
}

/* Every thread is interrupted at once, so handlers meet locks that each other's threads hold. */
static void put_from_many_handlers(void) {
    pthread_t threads[4];
    signal(SIGUSR1, put_in_turn);
    for (long i = 0; i < 4; i++) CHECK(pthread_create(&threads[i], NULL, put_and_get, (void *)i) == 0);
    for (int round = 1; round <= 100; round++) {
        /* Each gets past its first calls, which allocate, and past the call that was last interrupted. */
        for (int i = 0; i < 4; i++) laps[i] = 0;
        for (int i = 0; i < 4; i++)
            while (laps[i] < (round == 1 ? 100 : 2)) usleep(50);
        for (int i = 0; i < 4; i++) pthread_kill(threads[i], SIGUSR1);
        while (handled < 4 * round) usleep(50);
    }
    is_over = 1;
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    CHECK(sng_count(tasks, "*") == 1);
}

/* The daemon takes it for dead. One call fails, and the next joins again. */
static void close_every_descriptor(void) {
    CHECK(cnf_tsput(tasks, "before", "", 0) == 400);
    for (int descriptor = 3; descriptor < 256; descriptor++) close(descriptor);
    while (sng_count(tasks, "*") == 1) usleep(500);
    CHECK(cnf_tsput(tasks, "after", "", 0) == 400 && sng_count(tasks, "*") == 2);
}

static void echo(void) {
    for (char name[TUPLENAME_LEN];;) {
        int length = cnf_tsget(tasks, strcpy(name, "t*"), large, 0);
        if (length < 0) return;
        CHECK(cnf_tsput(length ? results : tasks, name, large, length ? sizeof(int) : 0) == 400);
        if (length == 0) return;
    }
}

/* It fills the store with the byte that the factor gives, or with random ones for 256. */
static void scribble(void) {
    size_t length = find_store(NULL, &store);
    CHECK(cnf_tsput(results, "kept", large, LARGE) == 400);
    while (sng_waiters(tasks, "t") < cnf_getP()) usleep(500);
    for (int i = 0; i < LARGE; i++) large[i] = cnf_getf() < 256 ? cnf_getf() : random();
    for (size_t at = 0; at < length; at += LARGE) memcpy(store + at, large, LARGE);
}

static void scribble_and_call(void) {
    scribble();
    CHECK(get(results, "absent", large, 0) == TSGET_ER);
}

/* Each copy waits in its own way, until a call fails. */
static void outlive_the_daemon(void) {
    int result, ids[] = {tasks, results};
    const char *patterns[] = {"absent", "absent"};
    signal(SIGTERM, SIG_IGN);
    say("ready");
    do switch (sng_rank()) {
        case 0: result = get(tasks, "absent", large, -1); break;
        case 1: result = get(tasks, "absent", large, 0); break;
        case 2: result = sng_get(tasks, "absent", NULL, large, 1, NULL, 1000000); break;
        case 3: result = sng_wait(2, ids, patterns, SNG_FOREVER); break;
        case 4: result = cnf_tsput(tasks, "again", large, 64); break;
        default: result = cnf_tsput(results, numbered("full", random()), large, LARGE);
    } while (result >= 0);
    CHECK(result != SNG_TIMED_OUT);
}

static void nothing(void) {}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    tasks = open_object("tasks");
    results = open_object("results");
    /* The run fails by design, and the case must get to its end. */
    if (strstr(argv[1], "too_much") || strstr(argv[1], "descriptor")) signal(SIGTERM, SIG_IGN);
    CASE(has_a_store) CASE(has_no_store) CASE(lock_memory_and_join) CASE(outlive_half_copies)
    CASE(stop_under_the_lock) CASE(put_behind_the_stopped)
    CASE(put_from_a_handler) CASE(call_behind_the_log) CASE(put_too_much_from_a_handler) CASE(farm_under_a_timer) CASE(echo)
    CASE(put_from_many_handlers) CASE(close_every_descriptor)
    CASE(scribble) CASE(scribble_and_call) CASE(outlive_the_daemon) CASE(nothing)
    return 2;
}
