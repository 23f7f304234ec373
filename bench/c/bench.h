/* What the measured programs share: the clock, checked payloads, and talk with the harness. */
#ifndef BENCH_H
#define BENCH_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

#define REQUIRE(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

enum { SMALL = 64, NAME_LENGTH = 12, BLOCK = 4096 };

static inline void fail(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: wrong result: %s\n", file, line, condition);
    exit(1);
}

static inline double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline double seconds(void) { return seconds_on(CLOCK_MONOTONIC); }

static inline void figure(const char *name, double value) {
    printf("figure %s %.9g\n", name, value);
    fflush(stdout);
}

/* Orders doubles for qsort. */
static inline int ascending(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/* Stands still while the harness looks at the processes. */
static inline void checkpoint(void) {
    puts("checkpoint");
    fflush(stdout);
    REQUIRE(getchar() == '\n');
}

/* For a name that no other process uses. A process id may repeat on another host. */
static inline long random_number(void) {
    uint64_t number;
    REQUIRE(getentropy(&number, sizeof number) == 0);
    return (long)(number >> 1);
}

/* A letter and eleven digits. */
static inline void make_name_in_base(char *name, char letter, unsigned long number, int base) {
    name[0] = letter;
    for (int place = NAME_LENGTH - 1; place > 0; place--, number /= base) {
        int digit = (int)(number % base);
        name[place] = (char)(digit < 10 ? '0' + digit : 'a' + digit - 10);
    }
    name[NAME_LENGTH] = 0;
}

static inline void make_name(char *name, char letter, long number) {
    make_name_in_base(name, letter, number, 10);
}

/* Makes the first 64 bytes of every 4 KiB depend on `number` and on their place, as payload.rs
 * does. Touching every byte would measure the check rather than the transfer. */
static inline uint64_t stamp_word(long number, size_t at) {
    return (uint64_t)number + (uint64_t)at * 0x9e3779b97f4a7c15u;
}

static inline void stamp(char *payload, size_t size, long number) {
    for (size_t block = 0; block < size; block += BLOCK)
        for (size_t at = block; at < block + SMALL; at += 8) {
            uint64_t word = stamp_word(number, at);
            memcpy(payload + at, &word, 8);
        }
}

static inline int is_stamped(const char *payload, size_t size, long number) {
    uint64_t difference = 0, word;
    for (size_t block = 0; block < size; block += BLOCK)
        for (size_t at = block; at < block + SMALL; at += 8) {
            memcpy(&word, payload + at, 8);
            difference |= word ^ stamp_word(number, at);
        }
    return difference == 0;
}

/* The number that an intact payload was stamped with. */
static inline long stamped_number(const char *payload, size_t size) {
    int64_t number;
    memcpy(&number, payload, 8);
    REQUIRE(is_stamped(payload, size, number));
    return number;
}

#endif
