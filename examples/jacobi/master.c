/* Orders rounds of Jacobi sweeps until the grid has settled, and checks it. */
#include <math.h>
#include <sng.h>
#include <stdio.h>

#include "jacobi.h"

int main(void) {
    static double grid[MAX_SIZE * (MAX_SIZE + 2)];
    int orders = cnf_open("orders", 0), reports = cnf_open("reports", 0);
    int n = cnf_gett(), workers = cnf_getP();
    struct problem problem = {n, workers < n ? workers : n, cnf_getf()};
    char name[TUPLENAME_LEN];

    if (n < 1 || n > MAX_SIZE || problem.sweeps < 1) {
        fprintf(stderr, "the threshold must be 1 to %d, and the factor positive\n", MAX_SIZE);
        return 1;
    }
    if (cnf_tsput(orders, "problem", &problem, sizeof problem) < 0) return 1;

    /* All that the loop carries from round to round. A replacement finds it filled in. */
    struct {
        int rounds, goes_on;
    } state = {0, 1};
    if (sng_restore(&state, sizeof state) < 0) return 1;

    while (state.goes_on) {
        double largest = 0, change;
        for (int strip = 0; strip < problem.strips; strip++) {
            sprintf(name, "change%d", strip);
            if (cnf_tsget(reports, name, &change, 0) < 0) return 1;
            largest = fmax(largest, change);
        }
        /* The error is less than n * n times the change. */
        state.goes_on = largest * n * n > 1e-6;
        for (int strip = 0; strip < problem.strips; strip++) {
            sprintf(name, "next%d", strip);
            if (cnf_tsput(orders, name, &state.goes_on, sizeof state.goes_on) < 0) return 1;
        }
        state.rounds++;
        if (sng_commit(&state, sizeof state) < 0) return 1;
    }

    for (int strip = 0; strip < problem.strips; strip++) {
        sprintf(name, "strip%d", strip);
        if (cnf_tsget(reports, name, &grid[row_above(problem, strip) * (n + 2)], 0) < 0) return 1;
    }
    int correct = 1;
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= n; j++)
            correct &= fabs(grid[(i - 1) * (n + 2) + j] - exact(n, i, j)) < 1e-5;
    printf("%d x %d in %d rounds: %s\n", n, n, state.rounds, correct ? "correct" : "WRONG");
    return !correct;
}
