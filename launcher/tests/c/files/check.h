/* Ends the program, naming the line, unless a call gives the expected value. */
#ifndef FILES_CHECK_H
#define FILES_CHECK_H

#include <stdio.h>
#include <unistd.h>

#define SAME(actual, expected) same((long)(actual), (long)(expected), __LINE__)

static inline void same(long actual, long expected, int line) {
    if (actual != expected) {
        fprintf(stderr, "line %d: %ld, expected %ld\n", line, actual, expected);
        _exit(1);
    }
}

#endif
