/* matrix_alone SIZE: the example's product, by the same loops in one process. */
#include "../../examples/matrix/matrix.h"
#include "bench.h"

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    int n = atoi(argv[1]);
    double *a = new_matrix(n), *b = new_matrix(n), *c = new_matrix(n);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) a[i * n + j] = i + j, b[i * n + j] = i - j;

    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];

    long sum = n * (n - 1L) / 2, squares = sum * (2 * n - 1) / 3;
    for (long i = 0; i < n; i++)
        for (long j = 0; j < n; j++) REQUIRE(c[i * n + j] == squares + (i - j) * sum - i * j * n);
    printf("%d x %d\n", n, n);
    return 0;
}
