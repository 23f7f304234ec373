/* Has numbers squared, one at a time, until the file `enough` appears. */
#include <stdio.h>
#include <unistd.h>

#include "sng.h"

int main(void)
{
    int tasks = cnf_open("tasks", 0), results = cnf_open("results", 0);
    long value, square;

    for (value = 1; access("enough", F_OK) != 0; value++) {
        char name[128] = "*";

        cnf_tsput(tasks, "task", &value, sizeof value);
        if (cnf_tsget(results, name, &square, 0) != sizeof square || square != value * value)
            return 1;
        usleep(1000);
    }
    value = 0;
    cnf_tsput(tasks, "end", &value, sizeof value);
    puts("all squares are right");
    return 0;
}
