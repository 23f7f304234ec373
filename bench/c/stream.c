/* stream producer|consumer SIZE COUNT: messages flow one way, and are checked in order. */
#include "queue.h"

int main(int argc, char **argv) {
    REQUIRE(argc == 4);
    int producing = strcmp(argv[1], "producer") == 0;
    size_t size = atol(argv[2]);
    long count = atol(argv[3]), warm_up = count / 10 + 1;
    struct queue *data = queue_open("data", size), *go = queue_open("go", SMALL);
    char *payload = malloc(size);
    double start = 0;
    REQUIRE(payload);
    memset(payload, 'x', size);

    for (long number = 0; number < warm_up + count; number++) {
        /* The producer waits for the clock to start, so that nothing is under way by then. */
        if (producing) {
            if (number == warm_up) queue_take(go);
            stamp(payload, size, number);
            queue_put(data, number, payload);
        } else {
            if (number == warm_up) start = seconds(), queue_put(go, 0, payload);
            REQUIRE(is_stamped(queue_take(data), size, number));
        }
    }
    if (!producing) {
        double rate = count / (seconds() - start);
        figure("rate", rate);
        figure("bandwidth", rate * size);
    }
    return 0;
}
