/* Sums each frame that it is told of, where the frame lies or in a copy. */
#include <sng.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "frames.h"

static uint64_t sum(const uint64_t *words, int bytes) {
    uint64_t total = 0;
    if (bytes < 0) exit(1);
    for (int i = 0; i < bytes / 8; i++) total += words[i];
    return total;
}

static uint64_t sum_in_place(int frames, struct order order) {
    char name[TUPLENAME_LEN] = "frame";
    const void *data;
    int bytes = (order.shared ? sng_borrow_read : sng_borrow_get)(frames, name, &data, 0);
    uint64_t total = sum(data, bytes);
    sng_release(data);
    return total;
}

static uint64_t sum_a_copy(int frames, struct order order) {
    static void *copy;
    char name[TUPLENAME_LEN] = "frame";
    if (!copy && !(copy = malloc(order.bytes))) exit(1);
    return sum(copy, (order.shared ? cnf_tsread : cnf_tsget)(frames, name, copy, 0));
}

int main(void) {
    int frames = cnf_open("frames", 0), orders = cnf_open("orders", 0), sums = cnf_open("sums", 0);
    char name[TUPLENAME_LEN];
    struct order order;

    for (;;) {
        strcpy(name, "*");
        if (cnf_tsget(orders, name, &order, 0) < 0) return 1;
        if (order.bytes == 0) return cnf_tsput(orders, name, &order, sizeof order) < 0;
        uint64_t total = order.in_place ? sum_in_place(frames, order) : sum_a_copy(frames, order);
        if (cnf_tsput(sums, name, &total, sizeof total) < 0) return 1;
    }
}
