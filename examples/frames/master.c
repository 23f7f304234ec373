/* Passes large frames to one worker and to all, with copies and without, and times each way. */
#include <sng.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "frames.h"

enum { ROUNDS = 21, MAX_KIB = 1 << 20 };

static int frames, orders, sums, correct = 1;

/* Returns the sum of what it wrote, which differs from frame to frame. */
static uint64_t fill(uint64_t *words, int bytes) {
    static uint64_t serial;
    uint64_t count = bytes / 8, first = ++serial;
    for (uint64_t i = 0; i < count; i++) words[i] = first + i;
    return count * first + count * (count - 1) / 2;
}

static uint64_t put_in_place(int bytes) {
    void *buffer;
    if (sng_reserve(frames, &buffer, bytes) < 0) exit(1);
    uint64_t total = fill(buffer, bytes);
    if (sng_put("frame", buffer, bytes) < 0) exit(1);
    return total;
}

static uint64_t put_a_copy(int bytes) {
    static void *buffer;
    if (!buffer && !(buffer = malloc(bytes))) exit(1);
    uint64_t total = fill(buffer, bytes);
    if (cnf_tsput(frames, "frame", buffer, bytes) < 0) exit(1);
    return total;
}

/* The milliseconds from starting to fill a frame to having every sum of it. */
static double pass(struct order order) {
    int readers = order.shared ? cnf_getP() : 1;
    char name[TUPLENAME_LEN];
    double start = wall_clock();
    uint64_t total, expected = order.in_place ? put_in_place(order.bytes) : put_a_copy(order.bytes);

    for (int i = 0; i < readers; i++) {
        sprintf(name, "order%d", i);
        if (cnf_tsput(orders, name, &order, sizeof order) < 0) exit(1);
    }
    for (int i = 0; i < readers; i++) {
        strcpy(name, "*");
        if (cnf_tsget(sums, name, &total, 0) < 0) exit(1);
        correct &= total == expected;
    }
    cnf_rmall(frames);
    return (wall_clock() - start) / 1000;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void compare(int bytes, int shared) {
    double times[2][ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        for (int way = 0; way < 2; way++) times[way][round] = pass((struct order){bytes, way, shared});
    printf("%s", shared ? "read by all: " : "taken by one:");
    for (int way = 0; way < 2; way++) {
        double *ms = times[way];
        qsort(ms, ROUNDS, sizeof *ms, ascending);
        printf("  %s %.2f ms (%.2f to %.2f)", way ? "in place" : "copied", ms[ROUNDS / 2],
               ms[ROUNDS / 4], ms[ROUNDS * 3 / 4]);
    }
    printf("\n");
}

int main(void) {
    struct order end = {0, 0, 0};
    int kib = cnf_gett();

    if (kib > MAX_KIB) {
        fprintf(stderr, "a frame has at most %d KiB\n", MAX_KIB);
        return 1;
    }
    frames = cnf_open("frames", 0), orders = cnf_open("orders", 0), sums = cnf_open("sums", 0);
    compare(kib * 1024, 0);
    compare(kib * 1024, 1);
    printf("frames of %d KiB: %s\n", kib, correct ? "correct" : "WRONG");
    return cnf_tsput(orders, "end", &end, sizeof end) < 0 || !correct;
}
