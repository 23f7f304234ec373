/* A growing list of numbers. */
#include <stdlib.h>

struct numbers {
    long *at;
    size_t count, room;
};

static void append(struct numbers *list, long number) {
    if (list->count == list->room) {
        list->room = 2 * list->room + 64;
        list->at = realloc(list->at, list->room * sizeof number);
        if (!list->at) abort();
    }
    list->at[list->count++] = number;
}

static int ascending(const void *left, const void *right) {
    long a = *(const long *)left, b = *(const long *)right;
    return (a > b) - (a < b);
}

static void sort(struct numbers *list) {
    if (list->count > 0) qsort(list->at, list->count, sizeof *list->at, ascending);
}
