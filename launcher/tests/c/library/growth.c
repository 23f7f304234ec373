/* Programs whose time or memory could grow beyond their work, and a timeout beside a full space. */
#include "check.h"
#include <pthread.h>
#include <time.h>

enum { MIB = 1 << 20 };

static int tasks, results;
static char value[MIB];

static double processor_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

/* Counts, takes and then misses each result by a pattern of its own, the newest first. */
static double collect(const char *format, int count) {
    char name[TUPLENAME_LEN];
    for (int i = 0; i < count; i++) {
        sprintf(name, "res%d_w%d_%d", i, i % 3, i);
        CHECK(cnf_tsput(results, name, &i, sizeof i) == 400);
    }
    double start = processor_time();
    for (int i = count - 1, result; i >= 0; i--) {
        sprintf(name, format, i);
        CHECK(sng_count(results, name) == 1 && get(results, name, &result, 0) == sizeof i && result == i);
        CHECK(get(results, name, &result, -1) == 0);
    }
    return processor_time() - start;
}

/* A scan would take 1,024 times as long. Only noise in all three tries could fail an index. */
static void collect_by_patterns(void) {
    for (int i = 0; i < 2; i++) {
        const char *format = i ? "*_%d" : "res%d_*";
        for (int try = 1; collect(format, 64000) > 200 * collect(format, 2000); try++) CHECK(try < 3);
    }
}

static void await_the_test(void) {
    puts("done");
    fflush(stdout);
    await_file("enough");
}

/* Each phase fills most of 128 MiB with larger tuples than the last, and keeps one in fifty. */
static void fill_in_phases(void) {
    long room = 108L * MIB;
    for (int size = 100; size < MIB; size *= 3) {
        char stem[16];
        int cost = size < 8192 ? size + 64 : size + 4224, count = room / cost;
        sprintf(stem, "%d-", size);
        for (int i = 0; i < count; i++) CHECK(cnf_tsput(tasks, numbered(stem, i), value, size) == 400);
        for (int i = 0; i < count; i++)
            if (i % 50) CHECK(get(tasks, numbered(stem, i), value, -1) == size);
            else room -= cost;
    }
    await_the_test();
}

static void take_only_the_start(void) {
    for (int i = 0, start; i < 400; i++) {
        memcpy(value, &i, sizeof i);
        CHECK(cnf_tsput(tasks, numbered("t", i), value, MIB) == 400);
        if (i >= 40) CHECK(get(tasks, "t*", &start, sizeof start) == sizeof start && start == i - 40);
    }
    await_the_test();
}

static _Atomic int stored;

static void *overfill(void *unused) {
    for (; stored < 8; stored++) CHECK(cnf_tsput(tasks, numbered("t", stored), value, MIB) == 400);
    return unused;
}

/* Three fit in 4 MiB, and nothing makes room for the fourth until the timeouts have passed. */
static void time_out_beside_a_waiting_put(void) {
    pthread_t putter;
    CHECK(pthread_create(&putter, NULL, overfill, NULL) == 0);
    while (stored < 3) usleep(500);
    for (int i = 0; i < 10; i++)
        CHECK(sng_get(i % 2 ? tasks : results, "absent", NULL, NULL, 0, NULL, 10) == SNG_TIMED_OUT);
    CHECK(stored == 3);
    for (int i = 0, start; i < 8; i++) CHECK(get(tasks, "t*", &start, sizeof start) == sizeof start);
    pthread_join(putter, NULL);
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    tasks = open_object("tasks");
    results = open_object("results");
    CASE(collect_by_patterns) CASE(fill_in_phases) CASE(take_only_the_start)
    CASE(time_out_beside_a_waiting_put)
    return 2;
}
