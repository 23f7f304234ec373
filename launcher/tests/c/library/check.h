/* What the library's test programs share. Each runs the case that its first argument names. */
#ifndef CHECK_H
#define CHECK_H

#include <sng.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

/* The name lasts until the next call. */
static inline char *numbered(const char *stem, int number) {
    static char name[128];
    sprintf(name, "%s%d", stem, number);
    return name;
}

static inline int exists(const char *file) { return access(file, F_OK) == 0; }

static inline void await_file(const char *file) {
    while (!exists(file)) usleep(500);
}

/* The mapping of a store that holds `address`, or any if that is null. Returns its length, or 0. */
static inline size_t find_store(const void *address, char **start) {
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    size_t from, to, length = 0;
    while (fgets(line, sizeof line, maps))
        if (strstr(line, "sng-store") && sscanf(line, "%zx-%zx", &from, &to) == 2 &&
            (!address || (size_t)address - from < to - from)) {
            *start = (char *)from;
            length = to - from;
        }
    fclose(maps);
    return length;
}

#endif
