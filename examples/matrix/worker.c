/* Reads B once, then multiplies each block of rows that it takes by B. */
#include <sng.h>
#include <string.h>

#include "matrix.h"

int main(void) {
    int problem = cnf_open("problem", 0), result = cnf_open("result", 0);
    char name[TUPLENAME_LEN];
    int n;

    /* A read leaves the tuple in the space, so one put serves every worker. */
    strcpy(name, "size");
    if (cnf_tsread(problem, name, &n, 0) < 0) return 1;
    double *a = new_matrix(n), *b = new_matrix(n), *c = new_matrix(n);
    strcpy(name, "B");
    if (cnf_tsread(problem, name, b, 0) < 0) return 1;

    for (;;) {
        strcpy(name, "A*");
        int bytes = cnf_tsget(problem, name, a, 0);
        if (bytes < 0) return 1;
        if (bytes == 0) break;

        int rows = bytes / (n * sizeof(double));
        memset(c, 0, bytes);
        for (int i = 0; i < rows; i++)
            for (int k = 0; k < n; k++)
                for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
        if (cnf_tsput(result, name + 1, c, bytes) < 0) return 1;
    }

    /* The other workers need the end marker too. */
    return cnf_tsput(problem, name, "", 0) < 0;
}
