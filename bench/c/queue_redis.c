/* A queue that is a Redis list. */
#include "queue.h"
#include "redis.h"

struct queue {
    size_t size;
    struct iovec push, pop;
    redisReply *taken;
};

static redisContext *server;

struct queue *queue_open(const char *name, size_t size) {
    struct queue *list = calloc(1, sizeof *list);
    char *push = malloc(128), *pop;
    REQUIRE(list && push);
    if (!server) server = redis_connect();
    list->size = size;
    list->push.iov_len = snprintf(push, 128, "*3\r\n$5\r\nLPUSH\r\n$%zu\r\n%s\r\n$%zu\r\n",
                                  strlen(name), name, size);
    list->push.iov_base = push;
    list->pop.iov_len = redisFormatCommand(&pop, "BRPOP %s 0", name);
    list->pop.iov_base = pop;
    return list;
}

void queue_put(struct queue *list, long number, const char *payload) {
    struct iovec parts[] = {list->push, {(char *)payload, list->size}, {"\r\n", 2}};
    (void)number;
    redis_send(server, parts, 3);
    freeReplyObject(redis_reply(server, REDIS_REPLY_INTEGER));
}

const char *queue_take(struct queue *list) {
    freeReplyObject(list->taken);
    redis_send(server, &list->pop, 1);
    list->taken = redis_reply(server, REDIS_REPLY_ARRAY);
    REQUIRE(list->taken->elements == 2 && (size_t)list->taken->element[1]->len == list->size);
    return list->taken->element[1]->str;
}
