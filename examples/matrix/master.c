/* Multiplies two matrices by handing out the rows of the first. */
#include <sng.h>
#include <stdio.h>
#include <string.h>

#include "matrix.h"

/* With A[i][k] = i + k and B[k][j] = k - j, the sum over k has a closed form. */
static double expected(double n, double i, double j) {
    return (n - 1) * n * (2 * n - 1) / 6 + (i - j) * (n - 1) * n / 2 - i * j * n;
}

int main(void) {
    int problem = cnf_open("problem", 0), result = cnf_open("result", 0);
    int n = cnf_gett(), chunk = cnf_getf();
    char name[TUPLENAME_LEN];

    if (n < 1 || n > MAX_SIZE || chunk < 1) {
        fprintf(stderr, "the threshold must be 1 to %d, and the factor positive\n", MAX_SIZE);
        return 1;
    }
    double *a = new_matrix(n), *b = new_matrix(n), *c = new_matrix(n), *block = new_matrix(n);
    int row_bytes = n * sizeof(double);
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            a[i * n + j] = i + j;
            b[i * n + j] = i - j;
        }
    }

    double start = wall_clock();
    if (cnf_tsput(problem, "size", &n, sizeof n) < 0) return 1;
    if (cnf_tsput(problem, "B", b, n * row_bytes) < 0) return 1;
    int tasks = 0;
    for (int row = 0; row < n; row += chunk, tasks++) {
        int rows = chunk < n - row ? chunk : n - row;
        sprintf(name, "A%d", row);
        if (cnf_tsput(problem, name, &a[row * n], rows * row_bytes) < 0) return 1;
    }

    /* Results come in any order, and their names say where they belong. */
    for (int i = 0; i < tasks; i++) {
        strcpy(name, "*");
        int bytes = cnf_tsget(result, name, block, 0);
        if (bytes < 0) return 1;
        memcpy(&c[atoi(name) * n], block, bytes);
    }
    double seconds = (wall_clock() - start) / 1e6;
    if (cnf_tsput(problem, "Aend", "", 0) < 0) return 1;

    int correct = 1;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) correct &= c[i * n + j] == expected(n, i, j);
    printf("%d x %d in %d tasks: %s\n", n, n, tasks, correct ? "correct" : "WRONG");
    printf("%.3f s, %.0f MFLOP/s\n", seconds, 2.0 * n * n * n / seconds / 1e6);
    return !correct;
}
