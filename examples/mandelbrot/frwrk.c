/* The worker: computes the columns of each task that it takes. */
#include <sng.h>
#include <string.h>

#include "mandelbrot.h"

static struct result result;

int main(void) {
    int coords = cnf_open("coords", 0), colors = cnf_open("colors", 0);
    char name[TUPLENAME_LEN];
    struct task task;

    for (;;) {
        strcpy(name, "*");
        if (cnf_tsget(coords, name, &task, 0) < 0) return 1;
        if (task.columns == 0) break;

        double start = wall_clock();
        int pixels = 0;
        for (int column = task.first; column < task.first + task.columns; column++)
            for (int row = 0; row < task.height; row++)
                result.counts[pixels++] = steps(&task, column, row);
        result.seconds = (wall_clock() - start) / 1e6;
        if (cnf_tsput(colors, name, &result, sizeof result.seconds + pixels * sizeof(int)) < 0)
            return 1;
    }

    /* The other workers need the end marker too. */
    return cnf_tsput(coords, name, &task, sizeof task) < 0;
}
