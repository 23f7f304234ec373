/* Times itself on a few rows, then multiplies the rows that are addressed to it. */
#include <sng.h>
#include <stdio.h>
#include <string.h>

#include "albm.h"

/* Long enough to span several of the kernel's time slices. */
#define PROBE_MICROSECONDS 20000

static int n, repeats;

static void multiply(const double *a, const double *b, double *c, int rows) {
    for (int repeat = 0; repeat < repeats; repeat++) {
        memset(c, 0, rows * n * sizeof *c);
        for (int i = 0; i < rows; i++)
            for (int k = 0; k < n; k++)
                for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
    }
}

int main(void) {
    int problem = cnf_open("problem", 0), result = cnf_open("result", 0);
    char name[TUPLENAME_LEN] = "T*";

    if (cnf_tsget(problem, name, &n, 0) < 0) return 1;
    int me = atoi(name + 1);
    repeats = me == 0 ? cnf_gett() : 1;
    double *a = new_doubles(n * n), *b = new_doubles(n * n), *c = new_doubles(n * n);
    strcpy(name, "B");
    if (cnf_tsread(problem, name, b, 0) < 0) return 1;

    /* The probe is the real kernel on real data, so it meets the same caches. */
    double start = wall_clock(), speed = 0;
    for (; wall_clock() - start < PROBE_MICROSECONDS || speed == 0; speed++) multiply(b, b, c, 1);
    speed /= (wall_clock() - start + 1) / 1e6;
    sprintf(name, "S%d", me);
    if (cnf_tsput(result, name, &speed, sizeof speed) < 0) return 1;

    for (;;) {
        sprintf(name, "A%d *", me);
        int bytes = cnf_tsget(problem, name, a, 0);
        if (bytes <= 0) return bytes < 0;

        multiply(a, b, c, bytes / (n * sizeof *a));
        name[0] = 'C';
        if (cnf_tsput(result, name, c, bytes) < 0) return 1;
    }
}
