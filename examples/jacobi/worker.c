/* Keeps one strip of the grid for the whole run, and commits it after each round. */
#include <math.h>
#include <sng.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "jacobi.h"

/* All that a worker carries from round to round. The cells have a row above and one below. */
struct state {
    int sweeps, goes_on;
    double cells[];
};

static int orders, strip, rows, width;

static void give(const char *side, int to, int sweep, const double *row) {
    char name[TUPLENAME_LEN];
    sprintf(name, "%s%d.%d", side, to, sweep);
    if (cnf_tsput(orders, name, row, width * sizeof *row) < 0) exit(1);
}

static void take(const char *side, int sweep, double *row) {
    char name[TUPLENAME_LEN];
    sprintf(name, "%s%d.%d", side, strip, sweep);
    if (cnf_tsget(orders, name, row, 0) < 0) exit(1);
}

static void swap_edges(double *cells, int sweep, int strips) {
    if (strip > 0) give("below", strip - 1, sweep, &cells[width]);
    if (strip < strips - 1) give("above", strip + 1, sweep, &cells[rows * width]);
    if (strip > 0) take("above", sweep, cells);
    if (strip < strips - 1) take("below", sweep, &cells[(rows + 1) * width]);
}

/* Gives each cell the mean of its neighbours, and returns the largest change. */
static double relax(double *cells) {
    static double old[(MAX_SIZE + 2) * (MAX_SIZE + 2)];
    double change = 0;
    memcpy(old, cells, (rows + 2) * width * sizeof *cells);
    for (int i = 1; i <= rows; i++) {
        for (int at = i * width + 1; at < (i + 1) * width - 1; at++) {
            cells[at] = (old[at - 1] + old[at + 1] + old[at - width] + old[at + width]) / 4;
            change = fmax(change, fabs(cells[at] - old[at]));
        }
    }
    return change;
}

int main(void) {
    int reports = cnf_open("reports", 0);
    char name[TUPLENAME_LEN] = "problem";
    struct problem problem;

    /* A replacement does all this again, up to sng_restore. */
    orders = cnf_open("orders", 0);
    if (cnf_tsread(orders, name, &problem, 0) < 0) return 1;
    strip = sng_rank();
    if (strip >= problem.strips) return 0;
    int n = problem.n, top = row_above(problem, strip);
    rows = row_above(problem, strip + 1) - top;
    width = n + 2;
    int size = sizeof(struct state) + (rows + 2) * width * sizeof(double);
    struct state *state = calloc(1, size);
    if (!state) abort();
    state->goes_on = 1;
    for (int i = 0; i < rows + 2; i++)
        for (int j = 0; j < width; j++)
            if (top + i > n || j > n) state->cells[i * width + j] = exact(n, top + i, j);
    if (sng_restore(state, size) < 0) return 1;

    while (state->goes_on) {
        double change = 0;
        for (int i = 0; i < problem.sweeps; i++) {
            swap_edges(state->cells, state->sweeps++, problem.strips);
            change = relax(state->cells);
        }
        sprintf(name, "change%d", strip);
        if (cnf_tsput(reports, name, &change, sizeof change) < 0) return 1;
        sprintf(name, "next%d", strip);
        if (cnf_tsget(orders, name, &state->goes_on, 0) < 0) return 1;
        if (sng_commit(state, size) < 0) return 1;
    }

    sprintf(name, "strip%d", strip);
    return cnf_tsput(reports, name, &state->cells[width], rows * width * sizeof(double)) < 0;
}
