/* put_get SIZE COUNT: one client puts a payload and takes it back, again and again. */
#include "queue.h"

int main(int argc, char **argv) {
    REQUIRE(argc == 3);
    size_t size = atol(argv[1]);
    long count = atol(argv[2]), warm_up = count / 10 + 1;
    struct queue *queue = queue_open("store", size);
    char *payload = malloc(size);
    double start = 0;
    REQUIRE(payload);
    memset(payload, 'x', size);

    for (long number = 0; number < warm_up + count; number++) {
        if (number == warm_up) start = seconds();
        stamp(payload, size, number);
        queue_put(queue, number, payload);
        const char *taken = queue_take(queue);
        REQUIRE(is_stamped(taken, size, number));
        if (number < warm_up) REQUIRE(memcmp(taken, payload, size) == 0);
    }
    figure("rate", 2 * count / (seconds() - start));
    return 0;
}
