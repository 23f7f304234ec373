/* Searches each tree that it takes, and gives part of it away whenever another worker is waiting. */
#include <stdlib.h>

#include "sharing.h"

/* A tree with fewer rows to go is not worth sending. */
enum { FEWEST_ROWS = 7 };

static int trees, news, interval;
static struct tree task;
static struct news found;
/* For each row on the path being searched, the squares that are still to be tried. */
static int untried[LARGEST];

static void put(int space, const char *prefix, const struct tree *tree, const void *data, int length) {
    char name[TUPLENAME_LEN];
    name_tree(name, prefix, tree);
    if (cnf_tsput(space, name, data, length) < 0) exit(1);
}

/* Gives away what is untried in the highest row that has any, which is the largest piece. */
static void split(int depth) {
    for (int row = task.row; row < depth && task.size - row >= FEWEST_ROWS; row++) {
        if (!untried[row]) continue;
        struct tree piece = task;
        piece.row = row, piece.open = untried[row], untried[row] = 0;
        put(news, "split.", &piece, &(struct news){1, 0, 0, 0}, sizeof(struct news));
        put(trees, "", &piece, &piece, sizeof piece);
        return;
    }
}

/* Each mask has a bit for every square of this row that a queen above attacks. */
static void search(int row, int down, int left, int right) {
    if (row == task.size) {
        found.solutions++;
        return;
    }
    static int countdown;
    if (found.steps++ == 0) countdown = interval;
    if (interval && --countdown == 0) {
        countdown = interval;
        if (sng_waiters(trees, "any") > 0) split(row);
    }

    int open = ((1 << task.size) - 1) & ~(down | left | right);
    if (row < task.row) open &= 1 << (task.columns[row] - 'a');
    if (row == task.row) open &= task.open;
    /* Of two mirror images, only one has its second queen in a higher column than its first. So the
     * first row's low columns have far more beneath them than its high ones. */
    if (row == 1) open &= -down;

    for (untried[row] = open; untried[row];) {
        int queen = untried[row] & -untried[row];
        untried[row] ^= queen;
        task.columns[row] = (char)('a' + __builtin_ctz(queen));
        search(row + 1, down | queen, (left | queen) << 1, (right | queen) >> 1);
    }
}

int main(void) {
    trees = cnf_open("trees", 0), news = cnf_open("news", 0), interval = cnf_getf();
    for (;;) {
        if (sng_get(trees, "*", NULL, &task, sizeof task, NULL, SNG_FOREVER) < 0) return 1;
        if (task.size == 0) break;
        found = (struct news){0, sng_rank(), 0, 0};
        search(0, 0, 0, 0);
        put(news, "done.", &task, &found, sizeof found);
    }
    /* The other workers need the end marker too. */
    return cnf_tsput(trees, "end", &task, sizeof task) < 0;
}
