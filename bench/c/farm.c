/* The farm of farm.h, a call at a time. In the mode `timed`, every process leaves its calls'
 * durations in a file. Its variants:
 *
 *   -DIN_FLIGHT=N  N tasks are outstanding for each worker, rather than a whole wave
 *   -DZERO_COPY    tasks are written and read in place
 *   -DBY_PREFIX    tasks lie behind an older tuple, which stays
 */
#include "farm.h"
#include "queue.h"

struct durations {
    const char *kind;
    uint64_t *nanoseconds; /* NULL unless timed */
    long count;
};

static struct queue *tasks, *results;
static _Alignas(64) char outgoing[TASK_SIZE];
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

#ifdef ZERO_COPY
static void put_task(long task) {
    char *payload = queue_reserve(tasks);
    stamp(payload, TASK_SIZE, task);
    queue_put_reserved(tasks, task, payload);
}

static const char *take_task(long *task) {
    const char *payload = queue_borrow(tasks);
    memcpy(task, payload, sizeof *task);
    return payload;
}
#else
static void put_task(long task) {
    stamp(outgoing, TASK_SIZE, task);
    put(tasks, task, outgoing);
}

static const char *take_task(long *task) { return take(tasks, 0, task); }
#endif

void farm_out(void) {
#ifdef IN_FLIGHT
    long window = IN_FLIGHT * farm.workers;
#else
    long window = wave.count;
#endif
    for (long dealt = 0, task; wave.collected < wave.count;) {
        while (dealt < wave.count && dealt - wave.collected < window)
            put_task(wave.first + dealt++);
        collect(take(results, RESULT_OFFSET, &task));
    }
}

static void master(void) {
#ifdef BY_PREFIX
    queue_put_bystander(tasks);
#endif
    for (long worker = 0; worker < farm.workers; worker++) queue_take(results);
    measure();
    stamp(outgoing, TASK_SIZE, END);
    for (long worker = 0; worker < farm.workers; worker++) queue_put(tasks, worker, outgoing);
}

static void worker(void) {
    char result[SMALL] = "";
    long task;
    queue_put(results, random_number(), result);
    while (work(take_task(&task), result)) put(results, task, result);
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    tasks = queue_open("tasks", TASK_SIZE);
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
