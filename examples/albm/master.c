/* Multiplies two matrices, giving each worker rows in proportion to its measured speed. */
#include <sng.h>
#include <stdio.h>
#include <string.h>

#include "albm.h"

/* Keeps every sum an integer that a double holds exactly. */
#define MAX_SIZE 1500

static int problem, result, n;

/* Sends one probe to each worker, and returns their speeds. */
static double *calibrate(int workers) {
    double *speeds = new_doubles(workers);
    char name[TUPLENAME_LEN];

    for (int worker = 0; worker < workers; worker++) {
        sprintf(name, "T%d", worker);
        if (cnf_tsput(problem, name, &n, sizeof n) < 0) exit(1);
    }
    for (int worker = 0; worker < workers; worker++) {
        sprintf(name, "S%d", worker);
        if (cnf_tsget(result, name, &speeds[worker], 0) < 0) exit(1);
    }
    return speeds;
}

/* Sends a worker its next rows, and returns how many. Having none ends it. */
static long serve(sng_schedule *schedule, int worker, const double *a) {
    char name[TUPLENAME_LEN];
    long first = 0, rows = sng_schedule_next_for(schedule, worker, &first);

    sprintf(name, "A%d %ld", worker, first);
    if (rows < 0 || cnf_tsput(problem, name, &a[first * n], rows * n * sizeof *a) < 0) exit(1);
    return rows;
}

/* Both operands hold i * j, so the product holds i * j times the sum of the squares below n. */
static int is_correct(const double *c) {
    double squares = (n - 1.0) * n * (2 * n - 1) / 6;
    for (int i = 0; i < n * n; i++)
        if (c[i] != squares * (i / n) * (i % n)) return 0;
    return 1;
}

int main(void) {
    int workers = cnf_getP(), busy = 0, tasks = 0;
    problem = cnf_open("problem", 0), result = cnf_open("result", 0), n = cnf_gett();
    if (n < 1 || n > MAX_SIZE) {
        fprintf(stderr, "the master's threshold must be 1 to %d\n", MAX_SIZE);
        return 1;
    }
    double *a = new_doubles(n * n), *c = new_doubles(n * n), *block = new_doubles(n * n);
    for (int i = 0; i < n * n; i++) a[i] = (i / n) * (i % n);

    double start = wall_clock();
    if (cnf_tsput(problem, "B", a, n * n * sizeof *a) < 0) return 1;
    double *speeds = calibrate(workers), *rows_done = new_doubles(workers);
    sng_schedule *schedule = sng_schedule_weighted(speeds, n, workers, cnf_getf(), 1);
    if (!schedule) return 1;

    /* Whoever returns a result is free, so a speed that was measured wrongly costs little. */
    for (int worker = 0; worker < workers; worker++) busy += serve(schedule, worker, a) > 0;
    for (; busy > 0; tasks++) {
        char name[TUPLENAME_LEN] = "C*";
        int worker, first, bytes = cnf_tsget(result, name, block, 0);
        if (bytes < 0 || sscanf(name, "C%d %d", &worker, &first) != 2) return 1;
        busy -= serve(schedule, worker, a) == 0;
        memcpy(&c[first * n], block, bytes);
        rows_done[worker] += bytes / (n * sizeof *c);
    }
    double seconds = (wall_clock() - start) / 1e6;
    sng_schedule_free(schedule);

    int correct = is_correct(c);
    printf("%d x %d in %d tasks: %s, %.3f s\n", n, n, tasks, correct ? "correct" : "WRONG", seconds);
    for (int worker = 0; worker < workers; worker++)
        printf("  worker %d: %6.0f rows/s, given %.0f\n", worker, speeds[worker], rows_done[worker]);
    return !correct;
}
