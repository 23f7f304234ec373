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
    char *push = malloc(256), *pop;
    REQUIRE(list && push);
    if (!server) server = redis_connect();
    list->size = size;
    /* A large payload lies 16 bytes into a cache line. Like our library, which explains why, we
     * have it start so in the stream too: here by lengthening the key. */
    char key[128];
    int width = 0;
    do {
        int length = snprintf(key, sizeof key, "%*s", ++width, name);
        list->push.iov_len = snprintf(push, 256, "*3\r\n$5\r\nLPUSH\r\n$%d\r\n%s\r\n$%zu\r\n",
                                      length, key, size);
    } while (size > SMALL && list->push.iov_len % 64 != 16);
    list->push.iov_base = push;
    list->pop.iov_len = redisFormatCommand(&pop, "BRPOP %s 0", key);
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
