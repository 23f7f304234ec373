/* The tuples, each whole rows of doubles except the first:
 *
 *   problem  "size"     one int, n
 *            "B"        the whole right operand
 *            "A<row>"   rows of the left operand, from <row> on
 *            "Aend"     the end marker, which is empty
 *   result   "<row>"    the same rows of the product
 */
#include <stdlib.h>

/* Keeps every sum an integer that a double holds exactly. */
#define MAX_SIZE 5000

static double *new_matrix(int n) {
    double *matrix = calloc(n * n, sizeof *matrix);
    if (!matrix) abort();
    return matrix;
}
