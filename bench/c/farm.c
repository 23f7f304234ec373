/* farm master|worker TASKS WORKERS [timed]
 *
 * The master puts distinct tasks, then collects and checks every result. With `timed`, it stops at
 * a checkpoint on either side of that, and every process leaves its calls' durations in a file. */
#include <unistd.h>

#include "queue.h"

enum { END = -1, RESULT_OFFSET = 1000000007 };

struct durations {
    const char *kind;
    uint64_t *nanoseconds; /* NULL unless timed */
    size_t count;
};

static struct queue *tasks, *results;
static struct durations put_times = {"put", 0, 0}, get_times = {"get", 0, 0};
static long measured; /* Tasks with a higher number are the warm-up. */

static double begin(const struct durations *times) { return times->nanoseconds ? seconds() : 0; }

static void note(struct durations *times, long task, double start) {
    if (times->nanoseconds && task >= 0 && task < measured)
        times->nanoseconds[times->count++] = (uint64_t)((seconds() - start) * 1e9);
}

static void save(const struct durations *times) {
    char path[64];
    snprintf(path, sizeof path, "durations/%s.%d", times->kind, (int)getpid());
    FILE *file = fopen(path, "w");
    REQUIRE(file && fwrite(times->nanoseconds, 8, times->count, file) == times->count);
    REQUIRE(fclose(file) == 0);
}

static void put(struct queue *queue, long task, long offset) {
    char payload[SMALL];
    stamp(payload, SMALL, task + offset);
    double start = begin(&put_times);
    queue_put(queue, task, payload);
    note(&put_times, task, start);
}

static long take(struct queue *queue, long offset) {
    double start = begin(&get_times);
    long task = stamped_number(queue_take(queue), SMALL) - offset;
    note(&get_times, task, start);
    return task;
}

static void farm_out(long first, long count) {
    char *seen = calloc(count, 1);
    REQUIRE(seen);
    for (long task = 0; task < count; task++) put(tasks, first + task, 0);
    for (long left = count; left > 0; left--) {
        long task = take(results, RESULT_OFFSET) - first;
        REQUIRE(task >= 0 && task < count && !seen[task]);
        seen[task] = 1;
    }
    free(seen);
}

static void master(long workers, int timed) {
    char end[SMALL];
    for (long worker = 0; worker < workers; worker++) queue_take(results);
    farm_out(measured, measured / 10 + workers);

    if (timed) checkpoint();
    double start = seconds();
    farm_out(0, measured);
    figure("rate", measured / (seconds() - start));
    if (timed) checkpoint();

    stamp(end, SMALL, END);
    for (long worker = 0; worker < workers; worker++) queue_put(tasks, worker, end);
}

static void worker(void) {
    char ready[SMALL] = "";
    queue_put(results, getpid(), ready);
    for (long task; (task = take(tasks, 0)) != END;) put(results, task, RESULT_OFFSET);
}

int main(int argc, char **argv) {
    int timed = argc > 4;
    REQUIRE(argc >= 4);
    measured = atol(argv[2]);
    tasks = queue_open("tasks", SMALL);
    results = queue_open("results", SMALL);
    if (timed) {
        REQUIRE(put_times.nanoseconds = malloc(8 * measured));
        REQUIRE(get_times.nanoseconds = malloc(8 * measured));
    }
    if (strcmp(argv[1], "master") == 0) master(atol(argv[3]), timed);
    else worker();
    if (timed) save(&put_times), save(&get_times);
    return 0;
}
