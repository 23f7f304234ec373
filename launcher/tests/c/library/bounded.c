/* The calls with sizes and timeouts, the counts, and the waits on several objects. */
#include <pthread.h>
#include <unistd.h>

#include "check.h"

static int space, other;

static void put(int where, const char *name, const void *data, int length) {
    CHECK(cnf_tsput(where, name, data, length) >= 0);
}

static void await_waiters(const char *name, int count) {
    while (sng_waiters(space, name) != count) usleep(200);
}

static void sizes(void) {
    static char large[40000], copy[40001];
    char name[TUPLENAME_LEN] = "unchanged", buffer[8] = "0000000";
    int needed = 0;
    CHECK(strcmp(sng_error(), "") == 0);
    put(space, "s1", "abcdef", 6), put(space, "s2", "gh", 2);
    CHECK(sng_get(space, "s*", name, buffer, 5, &needed, 0) == SNG_TOO_LARGE && needed == 6);
    CHECK(sng_read(space, "s*", name, buffer, 5, 0, SNG_FOREVER) == SNG_TOO_LARGE);
    CHECK(strstr(sng_error(), "sng_read: the tuple \"s1\" has 6 bytes"));
    CHECK(strcmp(name, "unchanged") == 0 && strcmp(buffer, "0000000") == 0);
    CHECK(sng_get(space, "s*", name, buffer, 6, 0, SNG_FOREVER) == 6);
    CHECK(strcmp(name, "s1") == 0 && strcmp(buffer, "abcdef0") == 0);
    CHECK(sng_get(space, "s*", 0, 0, 8, 0, 0) == TSGET_ER);
    CHECK(sng_get(space, "s*", 0, buffer, -1, 0, 0) == TSGET_ER);
    CHECK(sng_get(space, "s*", 0, buffer, 8, 0, 0) == 2);
    put(space, "empty", 0, 0);
    CHECK(sng_get(space, "empty", 0, 0, 0, 0, 1) == 0);

    memset(large, 'x', sizeof large);
    put(space, "large", large, sizeof large);
    CHECK(sng_read(space, "large", 0, copy, 39999, &needed, 9000) == SNG_TOO_LARGE);
    CHECK(sng_read(space, "large", 0, copy, 40001, 0, 9000) == needed && copy[39999] == 'x');
    CHECK(cnf_rmall(space) == 0);
}

static void sizes_in_a_long_row(void) {
    char name[TUPLENAME_LEN];
    long value[2] = {0, 0};
    int needed;
    for (value[0] = 0; value[0] < 3000; value[0]++) {
        sprintf(name, "row%ld", value[0]);
        put(space, name, value, value[0] % 97 ? 8 : 16);
    }
    for (long at = 0; at < 3000; at++) {
        int length = sng_get(space, "row*", 0, value, 8, &needed, SNG_FOREVER);
        CHECK(length == (at % 97 ? 8 : SNG_TOO_LARGE));
        if (length < 0) CHECK(sng_get(space, "row*", 0, value, needed, 0, 60000) == 16);
        CHECK(value[0] == at);
        if (at % 211 == 0) CHECK(sng_count(space, "row*") == 2999 - at);
    }
}

static void *take_into(void *size) {
    char buffer[8];
    int needed;
    return (void *)(long)sng_get(space, "w*", 0, buffer, (int)(long)size, &needed, SNG_FOREVER);
}

static void waiters(void) {
    pthread_t narrow, wide;
    void *result;
    CHECK(pthread_create(&narrow, 0, take_into, (void *)2) == 0);
    await_waiters("w1", 1);
    CHECK(pthread_create(&wide, 0, take_into, (void *)8) == 0);
    await_waiters("w1", 2);
    CHECK(sng_waiters(space, "x1") == 0);
    put(space, "w1", "abcd", 4);
    CHECK(pthread_join(narrow, &result) == 0 && (long)result == SNG_TOO_LARGE);
    CHECK(pthread_join(wide, &result) == 0 && (long)result == 4);
    CHECK(sng_waiters(space, "w1") == 0 && sng_count(space, "*") == 0);
}

enum { RACES = 100 };

static void *put_near_the_timeout(void *unused) {
    char name[TUPLENAME_LEN];
    static char value[20000];
    for (int race = 0; race < RACES; race++) {
        usleep(700 + 6 * race);
        sprintf(name, "race%d", race);
        put(space, name, value, sizeof value);
    }
    return unused;
}

static void timeouts(void) {
    static char value[20000];
    char name[TUPLENAME_LEN];
    pthread_t putter;
    double start = wall_clock();
    CHECK(sng_get(space, "late", 0, value, 8, 0, 20) == SNG_TIMED_OUT);
    CHECK(wall_clock() - start >= 19000);
    CHECK(sng_read(space, "late", 0, value, 8, 0, 1) == SNG_TIMED_OUT);
    CHECK(sng_get(space, "late", 0, value, 8, 0, 0) == SNG_TIMED_OUT);
    put(space, "late", "x", 1);
    CHECK(sng_count(space, "late") == 1 && cnf_rmall(space) == 0);

    CHECK(pthread_create(&putter, 0, put_near_the_timeout, 0) == 0);
    for (int race = 0; race < RACES; race++) {
        int length;
        do length = (race % 2 ? sng_get : sng_read)(space, "race*", name, value, 20000, 0, 1);
        while (length == SNG_TIMED_OUT);
        CHECK(length == 20000 && atoi(name + 4) == race);
        if (race % 2 == 0) CHECK(sng_get(space, name, 0, value, 20000, 0, 0) == 20000);
    }
    CHECK(pthread_join(putter, 0) == 0);
}

static void many(void) {
    static char names[1000][128], wide[3][70000];
    static long values[1000], taken[1000];
    int lengths[1000];
    for (int at = 0; at < 1000; at++) sprintf(names[at], "m%d", at), values[at] = at;
    CHECK(sng_put_many(space, 1000, names, values, 8, 0) == 1000);
    CHECK(sng_count(space, "m*") == 1000 && sng_count(space, "m?") == 10);
    memset(names, 0, sizeof names);
    CHECK(sng_get_many(space, "m*", 600, names, taken, 8, lengths, SNG_FOREVER) == 600);
    CHECK(strcmp(names[599], "m599") == 0 && lengths[599] == 8);
    CHECK(sng_get_many(space, "m*", 1000, 0, wide, 8, 0, 0) == 400);
    CHECK(memcmp(taken, values, 4800) == 0 && memcmp(wide, values + 600, 3200) == 0);
    CHECK(sng_get_many(space, "m*", 9, 0, taken, 8, 0, 2) == SNG_TIMED_OUT);

    lengths[0] = 8, lengths[1] = 70000, lengths[2] = 69999;
    CHECK(sng_put_many(space, 3, names, wide, 70000, lengths) == 3);
    CHECK(sng_get_many(space, "m*", 3, 0, taken, 8, 0, 0) == 1);
    CHECK(sng_get_many(space, "m*", 3, 0, taken, 8, lengths, 0) == SNG_TOO_LARGE);
    CHECK(lengths[0] == 70000);
    CHECK(sng_get_many(space, "m*", 3, 0, wide, 70000, lengths, 0) == 2 && lengths[1] == 69999);

    CHECK(sng_put_many(space, 1, names, values, 8, lengths) == TSPUT_ER);
    CHECK(sng_put_many(space, 0, 0, 0, 8, 0) == 0 && sng_count(space, "*") == 0);
    CHECK(sng_get_many(space, "*", 0, 0, taken, 8, 0, 0) == TSGET_ER);
}

static void several(void) {
    int pipe = open_object("pipe"), ids[] = {space, pipe, other};
    const char *patterns[] = {"a*", 0, "b*"};
    char buffer[8];
    CHECK(sng_wait(3, ids, patterns, 0) == SNG_TIMED_OUT);
    CHECK(sng_wait(3, ids, patterns, 5) == SNG_TIMED_OUT);
    put(other, "go", 0, 0);
    CHECK(sng_wait(3, ids, patterns, SNG_FOREVER) == 2);
    CHECK(sng_get(other, "b*", 0, buffer, 8, 0, 0) == 1);
    put(other, "go", 0, 0);
    for (int message = 0; message < 3; message++) {
        CHECK(sng_wait(3, ids, patterns, 60000) == 1);
        CHECK(cnf_read(pipe, buffer, 8) == (message < 2));
    }
    put(space, "a1", 0, 0);
    CHECK(sng_wait(3, ids, patterns, 0) == 0 && sng_count(space, "a1") == 1);
    CHECK(sng_wait(1, &pipe, 0, 0) == 0);
    CHECK(sng_wait(0, ids, patterns, 0) == TSREAD_ER && sng_wait(3, ids, 0, 0) == TSREAD_ER);
}

static void partner(void) {
    int pipe = open_object("pipe");
    CHECK(get(other, "go", 0, 0) == 0);
    put(other, "b1", "b", 1);
    CHECK(get(other, "go", 0, 0) == 0);
    CHECK(cnf_write(pipe, "1", 1) == 1 && cnf_write(pipe, "2", 1) == 1);
}

static void all(void) {
    sizes(), sizes_in_a_long_row(), waiters(), timeouts(), many(), several();
}

static void rank(void) { printf("rank %d\n", sng_rank()); }

static void stuck(void) {
    int ids[] = {space, other};
    const char *patterns[] = {"never", "nor_this"};
    sng_wait(2, ids, patterns, SNG_FOREVER);
}

static void patient(void) { CHECK(sng_get(space, "never", 0, 0, 0, 0, 9000) == SNG_TIMED_OUT); }

int main(int argc, char **argv) {
    CHECK(argc == 2);
    space = open_object("space"), other = open_object("other");
    CASE(all) CASE(partner) CASE(rank) CASE(stuck) CASE(patient)
    return 1;
}
