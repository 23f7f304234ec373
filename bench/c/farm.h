/* What every system's farm shares: the tasks, the check of their results, and the measurement.
 *
 * The arguments are ROLE MODE WORKERS WAVE SECONDS. The master hands out WAVE distinct tasks and
 * collects their results, again and again for SECONDS. The modes:
 *
 *   rate     empty tasks
 *   watched  the same, with a checkpoint on either side
 *   curve    the efficiency at each task length, for SECONDS each
 *   half     the task length at which efficiency is 50%, in trials of SECONDS each
 *   steady   tasks of 100 microseconds
 *
 * Sizes and windows are macros, so that the usual farm pays nothing for the others.
 */
#ifndef FARM_H
#define FARM_H

#include "bench.h"

/* In bytes. A result is always SMALL. */
#ifndef TASK_SIZE
#define TASK_SIZE SMALL
#endif
_Static_assert((TASK_SIZE - 1) % BLOCK + 1 >= SMALL, "the last block has no room for its stamp");

/* A task is a stamped number: its serial number, and above that how many steps of work it is. */
enum { END = -1, STEPS_SHIFT = 40, RESULT_OFFSET = 1000000007 };

/* In nanoseconds. Each length is twice the one before. */
enum { SHORTEST_TASK = 125, LONGEST_TASK = 512000 };

static struct {
    const char *role, *mode;
    long workers, wave;
    double seconds;
    int measuring; /* The warm-up is over. */
} farm;

static struct {
    long first, count, collected;
    char *seen;
} wave;

/* Hands out the tasks of `wave`, and passes every result to `collect`. */
void farm_out(void);

static inline void read_arguments(int argc, char **argv) {
    REQUIRE(argc == 6);
    farm.role = argv[1], farm.mode = argv[2];
    farm.workers = atol(argv[3]), farm.wave = atol(argv[4]), farm.seconds = atof(argv[5]);
}

static inline int mode_is(const char *mode) { return strcmp(farm.mode, mode) == 0; }

/* Each step needs the one before, so it takes the same time whatever shares the core. To watch the
 * clock instead would count time off the processor as work. */
static __attribute__((noinline)) void labour(long steps) {
    for (uint64_t value = 3; steps > 0; steps--) {
        value = value * value + 1;
        __asm__ volatile("" : "+r"(value));
    }
}

/* Does a task and writes its result, which may be in the same place. Returns 0 at the end. */
static inline int work(const char *task, char *result) {
    long number = stamped_number(task, TASK_SIZE);
    if (number == END) return 0;
    if (number >> STEPS_SHIFT) labour(number >> STEPS_SHIFT);
    stamp(result, SMALL, number + RESULT_OFFSET);
    return 1;
}

static inline void collect(const char *result) {
    long index = stamped_number(result, SMALL) - RESULT_OFFSET - wave.first;
    REQUIRE(index >= 0 && index < wave.count && !wave.seen[index]);
    wave.seen[index] = 1;
    wave.collected++;
}

/* Returns the tasks per second. */
static inline double run_waves(long count, long steps, double duration) {
    static long serial;
    long before = serial;
    double start = seconds(), spent;
    do {
        wave.first = (steps << STEPS_SHIFT) + serial, wave.count = count, wave.collected = 0;
        memset(wave.seen, 0, count);
        farm_out();
        REQUIRE(wave.collected == count);
        serial += count;
    } while ((spent = seconds() - start) < duration);
    if (farm.measuring) figure("tasks", serial - before);
    return (serial - before) / spent;
}

static inline double seconds_per_step(void) {
    enum { STEPS = 500000, TRIALS = 9 };
    double least = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
        labour(STEPS);
        double spent = seconds_on(CLOCK_THREAD_CPUTIME_ID) - start;
        if (spent < least) least = spent;
    }
    return least / STEPS;
}

/* The share of the workers' time that goes to tasks of `length` nanoseconds. */
static inline double efficiency(double length, double step) {
    long steps = (long)(length / 1e9 / step + 0.5);
    long count = (long)(farm.seconds * 1e9 / length + 1) * farm.workers;
    double rate = run_waves(count < farm.wave ? count : farm.wave, steps, farm.seconds);
    return rate * steps * step / farm.workers;
}

static inline void trace_curve(void) {
    double step = seconds_per_step();
    for (long length = SHORTEST_TASK; length <= LONGEST_TASK; length *= 2) {
        char name[32];
        snprintf(name, sizeof name, "efficiency.%ld", length);
        figure(name, 100 * efficiency(length, step));
    }
}

/* Each trial moves the length towards 50%, and the median of those that have settled counts. So
 * all the time is spent near the answer, and a disturbed trial cannot decide it, as on a curve. */
static inline void find_half(void) {
    enum { SETTLING = 10, TRIALS = 41 };
    double step = seconds_per_step(), length = 1000, lengths[TRIALS];
    for (int trial = -SETTLING; trial < TRIALS; trial++) {
        double factor = 2 - 2 * efficiency(length, step);
        length *= factor > 0.5 ? factor : 0.5;
        if (length > LONGEST_TASK) length = LONGEST_TASK;
        if (trial >= 0) lengths[trial] = length;
    }
    qsort(lengths, TRIALS, sizeof *lengths, ascending);
    figure("metg", lengths[TRIALS / 2] / 1e9);
}

/* The figure is steps of work a second, which an error in the length of a step leaves alone. */
static inline void work_steadily(void) {
    long steps = (long)(100e-6 / seconds_per_step());
    figure("rate", steps * run_waves(farm.wave, steps, farm.seconds));
}

/* The master's part, once every worker is ready. */
static inline void measure(void) {
    int watched = mode_is("watched");
    const char *started = getenv("STOPWATCH");
    if (started) figure("launch", seconds() - atof(started));
    REQUIRE(wave.seen = malloc(farm.wave));
    run_waves(farm.wave / 10 + 1, 0, farm.seconds / 10);
    farm.measuring = 1;
    if (watched) checkpoint();
    if (mode_is("curve")) trace_curve();
    else if (mode_is("half")) find_half();
    else if (mode_is("steady")) work_steadily();
    else figure("rate", run_waves(farm.wave, 0, farm.seconds));
    if (watched) checkpoint();
}

#endif
