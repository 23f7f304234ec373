/* A queue that is a tuple space. */
#include <sng.h>

#include "queue.h"

struct queue {
    int id, size;
    char *taken;
};

struct queue *queue_open(const char *name, size_t size) {
    struct queue *queue = malloc(sizeof *queue);
    REQUIRE(queue);
    *queue = (struct queue){cnf_open(name, 0), (int)size, malloc(size)};
    REQUIRE(queue->id > 0 && queue->taken);
    return queue;
}

void queue_put(struct queue *queue, long number, const char *payload) {
    char name[TUPLENAME_LEN];
    make_name(name, 't', number);
    REQUIRE(cnf_tsput(queue->id, name, payload, queue->size) == TSH_ER_NOERROR);
}

const char *queue_take(struct queue *queue) {
    char name[TUPLENAME_LEN] = "*";
    REQUIRE(cnf_tsget(queue->id, name, queue->taken, 0) == queue->size);
    return queue->taken;
}
