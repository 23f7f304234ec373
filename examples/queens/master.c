/* Hands out every way to begin a board, and adds up the ways to finish them. */
#include <sng.h>
#include <stdio.h>

#include "queens.h"

/* The known answers, by board size. */
static const long KNOWN[] = {
    1, 1, 0, 0, 2, 10, 4, 40, 92, 352, 724, 2680, 14200, 73712, 365596, 2279184, 14772512,
};

int main(void) {
    int boards = cnf_open("boards", 0), counts = cnf_open("counts", 0);
    int size = cnf_gett();
    char name[TUPLENAME_LEN];

    if (size < 2 || size > 16) {
        fprintf(stderr, "the threshold is the board size, from 2 to 16\n");
        return 1;
    }

    for (int i = 0; i < size * size; i++) {
        struct board board = {size, i / size, i % size};
        sprintf(name, "board%d", i);
        if (cnf_tsput(boards, name, &board, sizeof board) < 0) return 1;
    }

    /* Tuples leave in the order they came, so workers meet this one last. */
    struct board end = {0, 0, 0};
    if (cnf_tsput(boards, "end", &end, sizeof end) < 0) return 1;

    long total = 0;
    for (int i = 0; i < size * size; i++) {
        long count;
        sprintf(name, "*"); /* each get overwrites the pattern with the tuple's name */
        if (cnf_tsget(counts, name, &count, 0) < 0) return 1;
        total += count;
    }

    int correct = total == KNOWN[size];
    printf("%d queens: %ld solutions, %s\n", size, total, correct ? "correct" : "WRONG");
    return !correct;
}
