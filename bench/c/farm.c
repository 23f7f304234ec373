/* The farm of farm.h, a call at a time. Its variants:
 *
 *   -DIN_FLIGHT=N  N tasks are outstanding for each worker, rather than a whole wave
 *   -DZERO_COPY    tasks are written and read in place
 *   -DBY_PREFIX    tasks lie behind an older tuple, which stays
 */
#include "farm.h"
#include "queue.h"

static struct queue *tasks, *results;
static _Alignas(64) char outgoing[TASK_SIZE];

#ifdef ZERO_COPY
static void put_task(long task) {
    char *payload = queue_reserve(tasks);
    stamp(payload, TASK_SIZE, task);
    queue_put_reserved(tasks, task, payload);
}

static const char *take_task(void) { return queue_borrow(tasks); }
#else
static void put_task(long task) {
    stamp(outgoing, TASK_SIZE, task);
    queue_put(tasks, task, outgoing);
}

static const char *take_task(void) { return queue_take(tasks); }
#endif

void farm_out(void) {
#ifdef IN_FLIGHT
    long window = IN_FLIGHT * farm.workers;
#else
    long window = wave.count;
#endif
    for (long dealt = 0; wave.collected < wave.count;) {
        while (dealt < wave.count && dealt - wave.collected < window)
            put_task(wave.first + dealt++);
        collect(queue_take(results));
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
    queue_put(results, random_number(), result);
    for (const char *task; work(task = take_task(), result);) {
        long number;
        memcpy(&number, task, sizeof number);
        queue_put(results, number, result);
    }
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    tasks = queue_open("tasks", TASK_SIZE);
    results = queue_open("results", SMALL);
    if (strcmp(farm.role, "master") == 0) master();
    else worker();
    return 0;
}
