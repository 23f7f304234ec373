/* Counts the ways to finish each board that it takes. */
#include <sng.h>
#include <string.h>

#include "queens.h"

/* Each mask has a bit for every square of this row that a queen above attacks. */
static long finish(const struct board *board, int row, int down, int left, int right) {
    if (row == board->size) return 1;

    int open = ((1 << board->size) - 1) & ~(down | left | right);
    if (row == 0) open &= 1 << board->first;
    if (row == 1) open &= 1 << board->second;

    long count = 0;
    for (; open; open &= open - 1) {
        int queen = open & -open;
        count += finish(board, row + 1, down | queen, (left | queen) << 1, (right | queen) >> 1);
    }
    return count;
}

int main(void) {
    int boards = cnf_open("boards", 0), counts = cnf_open("counts", 0);
    char name[TUPLENAME_LEN];
    struct board board;

    for (;;) {
        strcpy(name, "*");
        if (cnf_tsget(boards, name, &board, 0) < 0) return 1;
        if (board.size == 0) break;

        long count = finish(&board, 0, 0, 0, 0);
        if (cnf_tsput(counts, name, &count, sizeof count) < 0) return 1;
    }

    /* The other workers need the end marker too. */
    return cnf_tsput(boards, name, &board, sizeof board) < 0;
}
