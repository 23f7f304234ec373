/* A queue that is a pipe object. */
#include <sng.h>

#include "queue.h"

struct queue {
    int id, size;
    char *taken;
};

struct queue *queue_open(const char *name, size_t size) {
    struct queue *pipe = malloc(sizeof *pipe);
    REQUIRE(pipe);
    *pipe = (struct queue){cnf_open(name, 0), (int)size, malloc(size)};
    REQUIRE(pipe->id > 0 && pipe->taken);
    return pipe;
}

void queue_put(struct queue *pipe, long number, const char *payload) {
    (void)number;
    REQUIRE(cnf_write(pipe->id, payload, pipe->size) == 1);
}

const char *queue_take(struct queue *pipe) {
    REQUIRE(cnf_read(pipe->id, pipe->taken, pipe->size) == pipe->size);
    return pipe->taken;
}
