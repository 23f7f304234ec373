/* calls COUNT: one client puts 64 bytes and takes them back, and times every call. */
#include "queue.h"

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    long count = 2 * atol(argv[1]), warm_up = count / 20 * 2;
    struct queue *queue = queue_open("store", SMALL);
    double *times = malloc((warm_up + count) * sizeof *times), sum = 0;
    char payload[SMALL];
    REQUIRE(times);

    for (long call = 0; call < warm_up + count; call += 2) {
        stamp(payload, SMALL, call);
        double start = seconds();
        queue_put(queue, call, payload);
        double between = seconds();
        const char *taken = queue_take(queue);
        times[call + 1] = seconds() - between;
        times[call] = between - start;
        REQUIRE(is_stamped(taken, SMALL, call));
    }
    double *sorted = times + warm_up;
    qsort(sorted, count, sizeof *sorted, ascending);
    for (long call = 0; call < count; call++) sum += sorted[call];
    figure("mean", sum / count);
    figure("p50", sorted[count / 2]);
    figure("p90", sorted[count * 9 / 10]);
    figure("p99", sorted[count * 99 / 100]);
    figure("p99.9", sorted[count * 999 / 1000]);
    free(times);
    return 0;
}
