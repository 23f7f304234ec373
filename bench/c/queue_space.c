/* A queue that is a tuple space. Its names are a letter and a decimal number, and it takes by `*`.
 * Its variants:
 *
 *   -DBY_PREFIX    it takes by `task*`
 *   -DHEXADECIMAL  the number is in hexadecimal
 *   -DTWO_KINDS    two letters take turns
 */
#include <sng.h>

#include "queue.h"

#ifdef BY_PREFIX
#define PREFIX "task"
#else
#define PREFIX ""
#endif

struct queue {
    int id, size;
    char *taken;
    const void *borrowed;
};

static void name_tuple(char *name, long number) {
#if defined HEXADECIMAL
    make_name_in_base(name, 't', number, 16);
#elif defined TWO_KINDS
    make_name(name, number % 2 ? 'u' : 't', number);
#else
    make_name(name, 't', number);
#endif
    memcpy(name, PREFIX, strlen(PREFIX));
}

struct queue *queue_open(const char *name, size_t size) {
    struct queue *queue = malloc(sizeof *queue);
    REQUIRE(queue);
    *queue = (struct queue){cnf_open(name, 0), (int)size, malloc(size), NULL};
    REQUIRE(queue->id > 0 && queue->taken);
    return queue;
}

void queue_put(struct queue *queue, long number, const char *payload) {
    char name[TUPLENAME_LEN];
    name_tuple(name, number);
    REQUIRE(cnf_tsput(queue->id, name, payload, queue->size) == TSH_ER_NOERROR);
}

const char *queue_take(struct queue *queue) {
    char name[TUPLENAME_LEN] = PREFIX "*";
    REQUIRE(cnf_tsget(queue->id, name, queue->taken, 0) == queue->size);
    return queue->taken;
}

void queue_put_bystander(struct queue *queue) {
    REQUIRE(cnf_tsput(queue->id, "B", "B", 1) == TSH_ER_NOERROR);
}

char *queue_reserve(struct queue *queue) {
    void *payload;
    REQUIRE(sng_reserve(queue->id, &payload, queue->size) == 0);
    return payload;
}

void queue_put_reserved(struct queue *queue, long number, char *payload) {
    char name[TUPLENAME_LEN];
    name_tuple(name, number);
    REQUIRE(sng_put(name, payload, queue->size) == TSH_ER_NOERROR);
}

const char *queue_borrow(struct queue *queue) {
    char name[TUPLENAME_LEN] = PREFIX "*";
    REQUIRE(sng_release(queue->borrowed) == 0);
    REQUIRE(sng_borrow_get(queue->id, name, &queue->borrowed, 0) == queue->size);
    return queue->borrowed;
}
