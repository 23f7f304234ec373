/* Sorts the input in one process, and compares that with the output file. */
#include <sng.h>
#include <stdio.h>

#include "numbers.h"

static struct numbers read_file(const char *name) {
    int file = cnf_open(name, "r"), length;
    struct numbers list = {0};
    char line[256];
    long number;

    while ((length = cnf_fgets(file, line, sizeof line)) > 0)
        if (sscanf(line, "%ld", &number) == 1) append(&list, number);
    if (length < 0) exit(1);
    return list;
}

int main(void) {
    struct numbers input = read_file("input"), output = read_file("output");

    sort(&input);
    int correct = input.count == output.count;
    for (size_t i = 0; correct && i < input.count; i++) correct = input.at[i] == output.at[i];
    printf("%zu numbers sorted: %s\n", input.count, correct ? "correct" : "WRONG");
    return !correct;
}
