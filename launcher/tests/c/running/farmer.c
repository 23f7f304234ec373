/* Deals out numbers, checks that each comes back squared exactly once, then ends the workers. */
#include <stdio.h>
#include <stdlib.h>

#include "sng.h"

int main(void)
{
    int tasks = cnf_open("tasks", 0), results = cnf_open("results", 0), count = cnf_getf();
    char name[128] = "*";
    long value, sum = 0;

    if (cnf_tsread(tasks, name, &value, -1) != 0 || cnf_tsread(results, name, &value, -1) != 0)
        return 10;
    for (value = 1; value <= count; value++) {
        sprintf(name, "%ld", value);
        if (cnf_tsput(tasks, name, &value, sizeof value) != 400)
            return 11;
    }
    for (int i = 0; i < count; i++) {
        sprintf(name, "*");
        if (cnf_tsget(results, name, &value, 0) != sizeof value || value != atol(name) * atol(name))
            return 12;
        sum += value;
    }
    value = 0;
    cnf_tsput(tasks, "end", &value, sizeof value);
    printf("P=%d threshold=%d sum=%ld\n", cnf_getP(), cnf_gett(), sum);
    cnf_term();
}
