/* The master: hands out columns in chunks, checks the picture and saves it. */
#include <sng.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mandelbrot.h"

static const struct task WHOLE = {SIZE, 0, -2, -2, 2, 2, SIZE, SIZE, 1024};
static int counts[SIZE][SIZE], received[SIZE][SIZE];

static void put_task(int coords, int first, int columns) {
    struct task task = WHOLE;
    char name[TUPLENAME_LEN];

    task.first = first;
    task.columns = columns;
    sprintf(name, "i%d", first);
    if (cnf_tsput(coords, name, &task, sizeof task) < 0) exit(1);
}

/* The CSL file's p1 names the schedule, unless the environment does. */
static int put_tasks(int coords) {
    const char *name = getenv("SCHEDULE") ? getenv("SCHEDULE") : cnf_getarg(0);
    sng_schedule *schedule = sng_schedule_new(name, SIZE, cnf_getP(), cnf_getf(), cnf_gett());
    long first, columns;
    int tasks = 0;

    if (!schedule) exit(1);
    for (; (columns = sng_schedule_next(schedule, &first)) > 0; tasks++)
        put_task(coords, first, columns);
    sng_schedule_free(schedule);
    return tasks;
}

static int save_picture(const char *path) {
    FILE *file = fopen(path, "wb");
    if (!file) return 0;

    fprintf(file, "P6\n%d %d\n255\n", SIZE, SIZE);
    for (int row = SIZE - 1; row >= 0; row--) {
        for (int column = 0; column < SIZE; column++) {
            int count = counts[column][row];
            /* Black inside the set; outside, from blue through gold to white. */
            double t = count == WHOLE.limit ? 0 : count / (count + 10.0);
            double u = 1 - t;
            putc(255 * t * t * (3 - 2 * t), file);
            putc(255 * t * (1 - 0.6 * t * u), file);
            putc(255 * t * (3.5 * u * u * u + t * t * t * t), file);
        }
    }
    int failed = ferror(file);
    return fclose(file) == 0 && !failed;
}

int main(void) {
    int coords = cnf_open("coords", 0), colors = cnf_open("colors", 0);
    char name[TUPLENAME_LEN];
    if (coords < 0 || colors < 0) return 1;

    double start = wall_clock();
    int tasks = put_tasks(coords);
    for (int i = 0; i < tasks; i++) {
        strcpy(name, "*");
        int bytes = cnf_tsget(colors, name, received, 0);
        if (bytes < 0) return 1;
        memcpy(&counts[atoi(name + 1)], received, bytes);
    }
    double parallel = wall_clock() - start;
    put_task(coords, SIZE, 0);

    /* The check: one plain loop must give the same picture. */
    long total = 0;
    int correct = 1;
    start = wall_clock();
    for (int column = 0; column < SIZE; column++) {
        for (int row = 0; row < SIZE; row++) {
            correct &= counts[column][row] == steps(&WHOLE, column, row);
            total += counts[column][row];
        }
    }
    double sequential = wall_clock() - start;

    printf("Mandelbrot set, %d x %d, %ld iterations in %d tasks: %s\n", SIZE, SIZE, total, tasks,
           correct ? "correct" : "WRONG");
    printf("  one loop: %6.1f ms, %4.0f million iterations/s\n", sequential / 1e3,
           total / sequential);
    printf("  P = %-4d: %6.1f ms, %4.0f million iterations/s, %.0f tasks/s, speed-up %.2f\n",
           cnf_getP(), parallel / 1e3, total / parallel, tasks / parallel * 1e6,
           sequential / parallel);
    if (!save_picture("mandelbrot.ppm")) {
        perror("mandelbrot.ppm");
        return 1;
    }
    return !correct;
}
