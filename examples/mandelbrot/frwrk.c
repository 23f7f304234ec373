/* The worker: computes the columns of each task that it takes. */
#include <sng.h>
#include <string.h>

#include "mandelbrot.h"

static int counts[SIZE * SIZE];

int main(void) {
    int coords = cnf_open("coords", 0), colors = cnf_open("colors", 0);
    char name[TUPLENAME_LEN];
    struct task task;

    for (;;) {
        strcpy(name, "*");
        if (cnf_tsget(coords, name, &task, 0) < 0) return 1;
        if (task.columns == 0) break;

        int pixels = 0;
        for (int column = task.first; column < task.first + task.columns; column++)
            for (int row = 0; row < task.height; row++) counts[pixels++] = steps(&task, column, row);
        if (cnf_tsput(colors, name, counts, pixels * sizeof(int)) < 0) return 1;
    }

    /* The other workers need the end marker too. */
    return cnf_tsput(coords, name, &task, sizeof task) < 0;
}
