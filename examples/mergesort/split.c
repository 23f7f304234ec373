/* Deals the numbers of the input file into four pipes. */
#include <sng.h>
#include <stdio.h>

int main(void) {
    int input = cnf_open("input", "r"), turn = 0, length;
    int parts[] = {cnf_open("part1", 0), cnf_open("part2", 0), cnf_open("part3", 0),
                   cnf_open("part4", 0)};
    char line[256], rest;

    while ((length = cnf_fgets(input, line, sizeof line)) > 0) {
        long number;
        int fields = sscanf(line, "%ld %c", &number, &rest);
        if (fields == EOF) continue; /* a blank line */
        if (fields != 1) {
            fprintf(stderr, "expected one integer on a line, not: %s\n", line);
            return 1;
        }
        if (cnf_write(parts[turn], &number, sizeof number) < 0) return 1;
        turn = (turn + 1) % 4;
    }

    /* Ending closes the pipes, which the sorters see as the end of their data. */
    return length < 0;
}
