/* What the library's test programs share. Each runs the case that its first argument names. */
#ifndef CHECK_H
#define CHECK_H

#include <sng.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                          \
    do {                                                                          \
        if (!(condition)) {                                                       \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
            exit(1);                                                              \
        }                                                                         \
    } while (0)

#define CASE(function)                       \
    if (strcmp(argv[1], #function) == 0) {   \
        function();                          \
        printf("%s passed\n", #function);    \
        return 0;                            \
    }

static inline int open_object(char *name) {
    int id = cnf_open(name, 0);
    CHECK(id > 0);
    return id;
}

/* Gets into a name buffer of its own, so that the pattern can be a literal. */
static inline int get(int space, const char *pattern, void *buffer, int sw) {
    char name[128];
    strcpy(name, pattern);
    return cnf_tsget(space, name, buffer, sw);
}

#endif
