#include <sng.h>
#include <stdio.h>

enum { LARGEST = 16 };

/* A task: the boards whose rows above `row` are as `columns` says, and whose queen in that row
 * stands on one of the squares of `open`. A size of 0 is the end marker. */
struct tree {
    int size, row, open;
    char columns[LARGEST + 1]; /* A letter for each row. */
};

/* To the master: a tree has been split off, or one has been searched. */
struct news {
    int is_split, worker;
    long solutions, steps;
};

/* No two trees of a run have the same name. */
static inline void name_tree(char *name, const char *prefix, const struct tree *tree) {
    sprintf(name, "%s%.*s.%x", prefix, tree->row, tree->columns, tree->open);
}
