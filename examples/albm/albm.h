/* The tuples:
 *
 *   problem  "T<worker>"        a probe: one int, the size n. Each worker takes one, and its number
 *            "B"                the whole right operand
 *            "A<worker> <row>"  rows of the left operand for that worker. Empty, it ends the worker
 *   result   "S<worker>"        one double, the worker's speed in rows a second
 *            "C<worker> <row>"  the same rows of the product
 */
#include <stdlib.h>

static double *new_doubles(int count) {
    double *array = calloc(count, sizeof *array);
    if (!array) abort();
    return array;
}
