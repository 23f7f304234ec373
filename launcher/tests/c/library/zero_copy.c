/* Borrowing and reserving. EXPECTS_BLOCKS is set where reserved buffers should be shared. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { LARGE = 2 << 20, MANY = 70 };

static int space, expects_blocks;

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

/* The inode of the block that is mapped at an address, or 0. */
static unsigned long block_at(const void *address) {
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    unsigned long start, inode, found = 0;
    while (fgets(line, sizeof line, maps))
        if (strstr(line, "sng-block") && sscanf(line, "%lx-%*x %*s %*s %*s %lu", &start, &inode) == 2 &&
            start == (uintptr_t)address)
            found = inode;
    fclose(maps);
    return found;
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
    void *buffer = reserve(LARGE, 1);
    unsigned long block = block_at(buffer);
    CHECK(!!block == expects_blocks && sng_put("a", buffer, LARGE) == 400 && !block_at(buffer));
    const void *data = borrow(sng_borrow_get, "a", LARGE, 1);
    CHECK(block_at(data) == block);
    release(data);
    CHECK(!block_at(data));
}

/* Each worker reports which block it found each version of the operand in. */
static void reader(void) {
    const void *held[2];
    unsigned long blocks[2];
    char name[TUPLENAME_LEN];
    for (int round = 0; round < 2; round++) {
        sprintf(name, "go%d", round);
        CHECK(cnf_tsread(space, name, 0, 0) == 0);
        blocks[round] = block_at(held[round] = borrow(sng_borrow_read, "operand", LARGE, round));
        sprintf(name, "seen%d", (int)getpid());
        CHECK(cnf_tsput(space, name, &blocks[round], sizeof *blocks) == 400);
    }
    CHECK(holds(held[0], LARGE, 0) && (blocks[0] != blocks[1] || getenv("ONLY_SOCKETS")));
}

static void broadcast(void) {
    for (int round = 0; round < 2; round++) {
        unsigned long first = 0, block;
        if (round == 0) put_classic("operand", LARGE, round);
        else CHECK(sng_put("operand", reserve(LARGE, round), LARGE) >= 0);
        CHECK(cnf_tsput(space, round ? "go1" : "go0", 0, 0) == 400);
        for (int i = 0; i < cnf_getP(); i++) {
            CHECK(get(space, "seen*", &block, 0) == sizeof block && (block || getenv("ONLY_SOCKETS")));
            if (i == 0) first = block;
            CHECK(block == first);
        }
    }
}

static void outstanding(void) {
    void *buffers[MANY];
    const void *held[MANY];
    char name[TUPLENAME_LEN];
    for (int i = 0; i < MANY; i++) buffers[i] = reserve(LARGE, i);
    CHECK(!block_at(buffers[MANY - 1]));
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

/* Under --batch the small ones are read ahead. */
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
    CHECK(holds(data, LARGE, 5) && !!block_at(data) == expects_blocks);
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

static void no_descriptors(void) {
    struct rlimit before, none;
    CHECK(sng_put("a", reserve(LARGE, 1), LARGE) == 400 && getrlimit(RLIMIT_NOFILE, &before) == 0);
    none = before;
    none.rlim_cur = 0;
    CHECK(setrlimit(RLIMIT_NOFILE, &none) == 0);
    const void *data = borrow(sng_borrow_get, "a", LARGE, 1);
    void *buffer = reserve(LARGE, 2);
    CHECK(setrlimit(RLIMIT_NOFILE, &before) == 0 && !block_at(data) && !block_at(buffer));
    CHECK(sng_put("b", buffer, LARGE) == 400);
    release(borrow(sng_borrow_get, "b", LARGE, 2));
    in_place();
}

/* The daemon may hold 8 large tuples, and so reserves 2. */
static void little_memory(void) {
    for (int round = 0; round < 10; round++) {
        void *buffers[] = {reserve(LARGE, 0), reserve(LARGE, 1), reserve(LARGE, 2)};
        CHECK(block_at(buffers[0]) && block_at(buffers[1]) && !block_at(buffers[2]));
        release(buffers[0]);
        CHECK(sng_put("a", buffers[1], LARGE) == 400 && sng_put("b", buffers[2], LARGE) == 400);
        release(borrow(sng_borrow_get, "a", LARGE, 1));
        release(borrow(sng_borrow_get, "b", LARGE, 2));
    }
    void *too_large = reserve(9 * LARGE, 3);
    CHECK(sng_put("c", too_large, 9 * LARGE) == TSPUT_ER && sng_put("c", too_large, LARGE) == 400);
    release(borrow(sng_borrow_get, "c", LARGE, 3));
}

/* The daemon may open 64 descriptors, and so 16 blocks. */
static void few_blocks(void) {
    char name[TUPLENAME_LEN];
    for (int i = 0; i < 20; i++) {
        void *buffer = reserve(LARGE, i);
        sprintf(name, "t%d", i);
        CHECK(!!block_at(buffer) == (i < 16) && sng_put(name, buffer, LARGE) == 400);
    }
    CHECK(!block_at(borrow(sng_borrow_read, "t19", LARGE, 19)));
    for (int i = 0; i < 20; i++) release(borrow(sng_borrow_get, "t*", LARGE, i));
    in_place();
}

static void no_blocks(void) {
    in_place();
    put_classic("a", LARGE, 1);
    CHECK(!block_at(borrow(sng_borrow_read, "a", LARGE, 1)));
}

int main(int argc, char **argv) {
    CHECK(argc >= 2);
    space = open_object("space");
    expects_blocks = getenv("EXPECTS_BLOCKS") != 0;
    CASE(sizes) CASE(in_place) CASE(reader) CASE(broadcast) CASE(outstanding) CASE(in_order)
    CASE(threads) CASE(mistakes) CASE(children) CASE(no_descriptors) CASE(little_memory)
    CASE(few_blocks) CASE(no_blocks)
    return 2;
}
