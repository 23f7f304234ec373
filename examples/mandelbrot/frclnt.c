/* The master: hands out columns in chunks, checks the picture and saves it. */
#include <sng.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mandelbrot.h"

static const struct task WHOLE = {SIZE, 0, -2, -2, 2, 2, SIZE, SIZE, 1024};
static int counts[SIZE][SIZE];

static void put_task(int coords, int first, int columns) {
    struct task task = WHOLE;
    char name[TUPLENAME_LEN];

    task.first = first;
    task.columns = columns;
    sprintf(name, "i%d", first);
    if (cnf_tsput(coords, name, &task, sizeof task) < 0) exit(1);
}

/* Returns 0 if no columns are left. */
static int put_next(int coords, sng_schedule *schedule) {
    long first, columns = sng_schedule_next(schedule, &first);
    if (columns > 0) put_task(coords, first, columns);
    return columns > 0;
}

/* Keeps two tasks out for each worker, and returns how many there were in all. The CSL file's p1
 * names the schedule, unless the environment does. */
static int farm_out(int coords, int colors) {
    const char *chosen = getenv("SCHEDULE") ? getenv("SCHEDULE") : cnf_getarg(0);
    sng_schedule *schedule = sng_schedule_new(chosen, SIZE, cnf_getP(), cnf_getf(), cnf_gett());
    static struct result result;
    int tasks = 0;

    if (!schedule) exit(1);
    while (tasks < 2 * cnf_getP() && put_next(coords, schedule)) tasks++;
    for (int received = 0; received < tasks; received++) {
        char name[TUPLENAME_LEN] = "*";
        int bytes = cnf_tsget(colors, name, &result, 0) - (int)sizeof result.seconds;
        if (bytes < 0) exit(1);
        sng_schedule_done(schedule, bytes / sizeof counts[0], result.seconds);
        tasks += put_next(coords, schedule);
        memcpy(&counts[atoi(name + 1)], result.counts, bytes);
    }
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
    if (coords < 0 || colors < 0) return 1;

    double start = wall_clock();
    int tasks = farm_out(coords, colors);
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
