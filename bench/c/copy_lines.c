/* Copies one file object to another, a line at a time. The harness compares them. */
#include <sng.h>

#include "bench.h"

int main(void) {
    char line[256];
    double start = seconds();
    int input = cnf_open("input", "r"), output = cnf_open("output", "w"), length;
    while ((length = cnf_fgets(input, line, sizeof line)) > 0)
        REQUIRE(cnf_fputs(output, line, sizeof line) == 1);
    REQUIRE(length == 0 && cnf_close(input) >= 0 && cnf_close(output) >= 0);
    figure("time", seconds() - start);
    return 0;
}
