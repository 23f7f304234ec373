/* Borrowing and reserving. IN_PLACE is set where large values should lie in the store. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { LEAST_LARGE = 8 << 10, LARGE = 2 << 20, MANY = 70 };

static int space, is_in_place;

static void fill(void *buffer, int length, int seed) {
    memset(buffer, seed, length);
    for (int at = 0; at < length; at += 4093) ((char *)buffer)[at] = (char)(at / 4093 + seed);
}

static int holds(const void *data, int length, int seed) {
    char *expected = malloc(length + 1);
    fill(expected, length, seed);
    int is_same = memcmp(data, expected, length) == 0;
    free(expected);
    return is_same;
}

/* Where an address lies in this host's store, or 0 if it is private. */
static size_t place_of(const void *address) {
    char *start;
    return find_store(address, &start) ? (size_t)((const char *)address - start) : 0;
}

static void *reserve(int length, int seed) {
    void *buffer;
    CHECK(sng_reserve(space, &buffer, length) == 0 && buffer && (uintptr_t)buffer % 16 == 0);
    CHECK(length == 0 || ((char *)buffer)[length - 1] == 0);
    fill(buffer, length, seed);
    return buffer;
}

static void put_classic(const char *name, int length, int seed) {
    void *buffer = malloc(length + 1);
    fill(buffer, length, seed);
    CHECK(cnf_tsput(space, name, buffer, length) >= 0);
    free(buffer);
}

typedef int Borrow(int, char *, const void **, int);

static const void *borrow(Borrow *call, const char *pattern, int length, int seed) {
    char name[TUPLENAME_LEN];
    const void *data;
    strcpy(name, pattern);
    CHECK(call(space, name, &data, 0) == length && data && (uintptr_t)data % 16 == 0);
    CHECK(!strchr(name, '*') && holds(data, length, seed));
    return data;
}

static void release(const void *pointer) {
    CHECK(sng_release(pointer) == 0);
}

static void sizes(void) {
    int lengths[] = {0, 1, 100, 20000, 1 << 20, LARGE - 1, LARGE, 2 * LARGE + 4097};
    for (int i = 0; i < 8; i++) {
        int length = lengths[i];
        CHECK(sng_put("a", reserve(length, i), length) == 400);
        release(borrow(sng_borrow_read, "a", length, i));
        release(borrow(sng_borrow_get, "*", length, i));

        put_classic("b", length, i + 1);
        release(borrow(sng_borrow_get, "b", length, i + 1));

        char *copy = malloc(length + 1);
        CHECK(sng_put("c", reserve(length, i + 2), length) == 400);
        CHECK(get(space, "c", copy, 0) == length && holds(copy, length, i + 2));
        free(copy);
    }
    for (int length = 5; length < 2 * LARGE; length += LARGE - 4000) {
        CHECK(sng_put("short", reserve(2 * LARGE, 9), length) == 400);
        release(borrow(sng_borrow_get, "short", length, 9));
    }
    const void *data;
    CHECK(sng_put("capped", reserve(LARGE, 3), LARGE) == 400);
    CHECK(sng_borrow_get(space, "capped", &data, 7) == 7 && holds(data, 7, 3));
    release(data);
    release(reserve(LARGE, 1));
    CHECK(sng_borrow_read(space, "*", &data, -1) == 0 && !data);
}

static void in_place(void) {
    for (int length = LEAST_LARGE; length <= LARGE; length *= 16) {
        void *buffer = reserve(length, 1);
        size_t place = place_of(buffer);
        CHECK(!!place == is_in_place && sng_put("a", buffer, length) == 400);
        const void *data = borrow(sng_borrow_get, "a", length, 1);
        CHECK(place_of(data) == place);
        release(data);
    }
}

/* Freed pages are used again first, so an early return of the loan would show. */
static void churn(void) {
    for (int i = 0; i < 4; i++) put_classic("churn", LARGE, 99);
    release(borrow(sng_borrow_get, "churn", LARGE, 99));
}

static void twice(void) {
    put_classic("a", LARGE, 1);
    const void *first = borrow(sng_borrow_read, "a", LARGE, 1), *second = borrow(sng_borrow_get, "a", LARGE, 1);
    CHECK(!is_in_place || first == second);
    release(first);
    churn();
    CHECK(holds(second, LARGE, 1));
    release(second);
    CHECK(sng_release(second) == CLOSE_ER);
}

/* Each worker reports where it found each version of the operand. */
static void reader(void) {
    const void *held[2];
    size_t places[2];
    for (int round = 0; round < 2; round++) {
        CHECK(cnf_tsread(space, numbered("go", round), 0, 0) == 0);
        places[round] = place_of(held[round] = borrow(sng_borrow_read, "operand", LARGE, round));
        CHECK(cnf_tsput(space, numbered("seen", getpid()), &places[round], sizeof *places) == 400);
    }
    CHECK(holds(held[0], LARGE, 0) && (places[0] != places[1] || getenv("ONLY_SOCKETS")));
}

static void broadcast(void) {
    for (int round = 0; round < 2; round++) {
        size_t first = 0, place;
        if (round == 0) put_classic("operand", LARGE, round);
        else CHECK(sng_put("operand", reserve(LARGE, round), LARGE) >= 0);
        CHECK(cnf_tsput(space, round ? "go1" : "go0", 0, 0) == 400);
        for (int i = 0; i < cnf_getP(); i++) {
            CHECK(get(space, "seen*", &place, 0) == sizeof place && (place || getenv("ONLY_SOCKETS")));
            if (i == 0) first = place;
            CHECK(place == first);
        }
    }
}

static void outstanding(void) {
    void *buffers[MANY];
    const void *held[MANY];
    char name[TUPLENAME_LEN];
    for (int i = 0; i < MANY; i++) buffers[i] = reserve(LARGE, i);
    CHECK(!!place_of(buffers[MANY - 1]) == is_in_place);
    for (int i = 0; i < MANY; i++) {
        sprintf(name, "t%d", i);
        CHECK(sng_put(name, buffers[i], LARGE) == 400);
        put_classic("other", 10, i);
        held[i] = borrow(sng_borrow_get, "t*", LARGE, i);
    }
    CHECK(cnf_rmall(space) == 0);
    for (int i = 0; i < MANY; i++) {
        CHECK(holds(held[i], LARGE, i));
        release(held[i]);
    }
}

static void in_order(void) {
    char name[TUPLENAME_LEN];
    for (int i = 0; i < 2000; i++) {
        int length = i % 500 == 499 ? LARGE : 8;
        sprintf(name, "t%d", i);
        CHECK(sng_put(name, reserve(length, i), length) == 400);
    }
    for (int i = 0; i < 2000; i++) release(borrow(sng_borrow_get, "t*", i % 500 == 499 ? LARGE : 8, i));
}

static void *reserve_and_end(void *unused) {
    (void)unused;
    return reserve(LARGE, 5);
}

static void *put_and_borrow(void *buffer) {
    CHECK(sng_put("a", buffer, LARGE) == 400);
    return (void *)borrow(sng_borrow_get, "a", LARGE, 5);
}

static void *on_a_thread(void *(*function)(void *), void *argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, 0, function, argument) == 0 && pthread_join(thread, &argument) == 0);
    return argument;
}

static void threads(void) {
    const void *data = on_a_thread(put_and_borrow, reserve(LARGE, 5));
    CHECK(holds(data, LARGE, 5) && !!place_of(data) == is_in_place);
    release(data);
    release(put_and_borrow(on_a_thread(reserve_and_end, 0)));
}

static void mistakes(void) {
    char long_name[200] = {0};
    memset(long_name, 'x', 199);
    for (int length = 10; length <= LARGE; length += LARGE - 10) {
        char *buffer = reserve(length, 1);
        CHECK(sng_put(long_name, buffer, length) == TSPUT_ER && sng_put(0, buffer, length) == TSPUT_ER);
        CHECK(sng_put("a", buffer, length + 1) == TSPUT_ER && sng_put("a", buffer, -1) == TSPUT_ER);
        CHECK(sng_release(buffer + 1) == CLOSE_ER && sng_put("a", buffer, length) == 400);
        CHECK(sng_put("a", buffer, length) == TSPUT_ER && sng_release(buffer) == CLOSE_ER);
        CHECK(sng_borrow_get(space, "a", 0, 0) == TSGET_ER);
        const void *data = borrow(sng_borrow_get, "a", length, 1);
        CHECK(sng_put("a", (void *)data, length) == TSPUT_ER);
        release(data);
        CHECK(sng_release(data) == CLOSE_ER);
        CHECK(sng_borrow_read(99, "a", &data, 0) == TSREAD_ER && !data);
    }
    void *buffer = long_name;
    CHECK(sng_release(buffer) == CLOSE_ER && sng_release(0) == 0);
    CHECK(sng_reserve(space, &buffer, -1) == TSPUT_ER && !buffer && sng_reserve(space, 0, 1) == TSPUT_ER);
}

static void children(void) {
    CHECK(sng_put("a", reserve(LARGE, 1), LARGE) == 400);
    const void *data = borrow(sng_borrow_get, "a", LARGE, 1);
    void *buffer = reserve(LARGE, 2);
    int status;
    pid_t child = fork();
    if (child == 0) {
        CHECK(sng_release(data) == CLOSE_ER && sng_put("b", buffer, LARGE) == TSPUT_ER);
        release(borrow(sng_borrow_read, "b", LARGE, 2));
        fill(buffer, LARGE, 3);
        CHECK(holds(data, LARGE, 1) && sng_put("c", reserve(LARGE, 4), LARGE) == 400);
        _exit(0);
    }
    /* The child can still write to the buffer, and must not reach the tuple that way. */
    CHECK(sng_put("b", buffer, LARGE) == 400);
    release(borrow(sng_borrow_get, "c", LARGE, 4));
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    release(borrow(sng_borrow_get, "b", LARGE, 2));
    release(data);
}

/* The parent gives its loans back, and their pages are used again, while the child looks on. */
static void child_outlasts_loans(void) {
    put_classic("a", LARGE, 1);
    const void *data = borrow(sng_borrow_get, "a", LARGE, 1);
    void *buffer = reserve(LARGE, 2);
    int status;
    pid_t child = fork();
    if (child == 0) {
        CHECK(get(space, "released", 0, 0) == 0 && holds(buffer, LARGE, 2));
        fill(buffer, LARGE, 3);
        exit(0);
    }
    release(buffer);
    put_classic("b", LARGE, 4);
    CHECK(cnf_tsput(space, "released", "", 0) == 400 && waitpid(child, &status, 0) == child && status == 0);
    /* The child's end has given back nothing of its parent's. */
    churn();
    CHECK(holds(data, LARGE, 1));
    release(borrow(sng_borrow_get, "b", LARGE, 4));
}

static void no_descriptors(void) {
    struct rlimit before, none;
    CHECK(sng_put("a", reserve(LARGE, 1), LARGE) == 400 && getrlimit(RLIMIT_NOFILE, &before) == 0);
    none = before;
    none.rlim_cur = 0;
    CHECK(setrlimit(RLIMIT_NOFILE, &none) == 0);
    const void *data = borrow(sng_borrow_get, "a", LARGE, 1);
    void *buffer = reserve(LARGE, 2);
    CHECK(sng_put("b", buffer, LARGE) == 400);
    CHECK(setrlimit(RLIMIT_NOFILE, &before) == 0 && place_of(data));
    CHECK(borrow(sng_borrow_get, "b", LARGE, 2) == buffer);
}

/* The limit is 8 large tuples. Loans may fill half of it, and further ones are private copies. */
static void little_memory(void) {
    for (int round = 0; round < 10; round++) {
        void *buffers[5];
        for (int i = 0; i < 5; i++) buffers[i] = reserve(LARGE, i);
        CHECK(place_of(buffers[0]) && place_of(buffers[2]) && !place_of(buffers[4]));
        CHECK(sng_put("a", buffers[0], LARGE) == 400 && sng_put("b", buffers[4], LARGE) == 400);
        for (int i = 1; i < 4; i++) release(buffers[i]);
        release(borrow(sng_borrow_get, "a", LARGE, 0));
        release(borrow(sng_borrow_get, "b", LARGE, 4));
    }
    void *too_large = reserve(9 * LARGE, 3);
    CHECK(sng_put("c", too_large, 9 * LARGE) == TSPUT_ER && sng_put("c", too_large, LARGE) == 400);
    release(borrow(sng_borrow_get, "c", LARGE, 3));
    /* So a program that keeps all that it takes never makes a put wait. */
    for (int i = 0; i < 20; i++) {
        put_classic("kept", LARGE, i);
        const void *data = borrow(sng_borrow_get, "kept", LARGE, i);
        CHECK(i < 2 ? place_of(data) : i < 4 || !place_of(data));
    }
}

int main(int argc, char **argv) {
    CHECK(argc >= 2);
    space = open_object("space");
    is_in_place = getenv("IN_PLACE") != 0;
    CASE(sizes) CASE(in_place) CASE(reader) CASE(broadcast) CASE(outstanding) CASE(in_order)
    CASE(threads) CASE(mistakes) CASE(children) CASE(no_descriptors) CASE(little_memory)
    CASE(twice) CASE(child_outlasts_loans)
    return 2;
}
