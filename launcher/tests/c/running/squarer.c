/* Squares numbers until it meets the end marker. */
#include <stdio.h>

#include "sng.h"

int main(void)
{
    int tasks = cnf_open("tasks", 0), results = cnf_open("results", 0);

    for (;;) {
        char name[128] = "*";
        long value;

        if (cnf_tsget(tasks, name, &value, 0) != sizeof value)
            return 1;
        if (value == 0)
            return cnf_tsput(tasks, name, &value, sizeof value) < 0;
        value *= value;
        cnf_tsput(results, name, &value, sizeof value);
    }
}
