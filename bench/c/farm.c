/* The farm of farm.h, a call at a time. In the mode `timed`, every process leaves its calls'
 * durations in a file. */
#include "farm.h"
#include "queue.h"

struct durations {
    const char *kind;
    uint64_t *nanoseconds; /* NULL unless timed */
    long count;
};

static struct queue *tasks, *results;
static struct durations put_times = {"put", 0, 0}, get_times = {"get", 0, 0};

static double begin(const struct durations *times) { return times->nanoseconds ? seconds() : 0; }

/* Only the first wave after the warm-up counts. */
static void note(struct durations *times, long task, double start) {
    long first = farm.wave / 10 + 1;
    if (times->nanoseconds && task >= first && task < first + farm.wave)
        times->nanoseconds[times->count++] = (uint64_t)((seconds() - start) * 1e9);
}

static void save(const struct durations *times) {
    char path[64];
    snprintf(path, sizeof path, "durations/%s.%d", times->kind, (int)getpid());
    FILE *file = fopen(path, "w");
    REQUIRE(file && (long)fwrite(times->nanoseconds, 8, times->count, file) == times->count);
    REQUIRE(fclose(file) == 0);
}

static void put(struct queue *queue, long task, const char *payload) {
    double start = begin(&put_times);
    queue_put(queue, task, payload);
    note(&put_times, task, start);
}

static const char *take(struct queue *queue, long offset, long *task) {
    double start = begin(&get_times);
    const char *payload = queue_take(queue);
    memcpy(task, payload, sizeof *task);
    note(&get_times, *task -= offset, start);
    return payload;
}

void farm_out(void) {
    char payload[SMALL];
    long task;
    for (task = wave.first; task < wave.first + wave.count; task++) {
        stamp(payload, SMALL, task);
        put(tasks, task, payload);
    }
    while (wave.collected < wave.count) collect(take(results, RESULT_OFFSET, &task));
}

static void master(void) {
    char end[SMALL];
    for (long worker = 0; worker < farm.workers; worker++) queue_take(results);
    measure();
    stamp(end, SMALL, END);
    for (long worker = 0; worker < farm.workers; worker++) queue_put(tasks, worker, end);
}

static void worker(void) {
    char result[SMALL] = "";
    long task;
    queue_put(results, random_number(), result);
    while (work(take(tasks, 0, &task), result)) put(results, task, result);
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    tasks = queue_open("tasks", SMALL);
    results = queue_open("results", SMALL);
    if (mode_is("timed")) {
        REQUIRE(put_times.nanoseconds = malloc(8 * farm.wave));
        REQUIRE(get_times.nanoseconds = malloc(8 * farm.wave));
    }
    if (strcmp(farm.role, "master") == 0) master();
    else worker();
    if (mode_is("timed")) save(&put_times), save(&get_times);
    return 0;
}
