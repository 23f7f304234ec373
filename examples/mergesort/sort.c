/* Reads a pipe to its end, and writes the numbers in order to another. */
#include <sng.h>

#include "numbers.h"

int main(void) {
    int in = cnf_open("in", 0), out = cnf_open("out", 0), length;
    struct numbers list = {0};
    long number;

    while ((length = cnf_read(in, &number, sizeof number)) > 0) append(&list, number);
    if (length < 0) return 1;

    sort(&list);
    for (size_t i = 0; i < list.count; i++)
        if (cnf_write(out, &list.at[i], sizeof number) < 0) return 1;
    return 0;
}
