/* pipelined_redis DEPTH BATCHES: DEPTH pushes in flight, then as many pops, again and again. */
#include "redis.h"

/* The command, `depth` times in a row. */
static struct iovec repeated(const char *command, size_t length, long depth) {
    char *batch = malloc(length * depth);
    REQUIRE(batch);
    for (long copy = 0; copy < depth; copy++) memcpy(batch + copy * length, command, length);
    return (struct iovec){batch, length * depth};
}

int main(int argc, char **argv) {
    REQUIRE(argc == 3);
    long depth = atol(argv[1]), batches = atol(argv[2]), warm_up = batches / 10 + 1;
    redisContext *server = redis_connect();
    char blank[SMALL] = "", *push, *pop;
    size_t push_length = redisFormatCommand(&push, "LPUSH store %b", blank, sizeof blank);
    size_t pop_length = redisFormatCommand(&pop, "RPOP store");
    struct iovec pushes = repeated(push, push_length, depth);
    struct iovec pops = repeated(pop, pop_length, depth);
    char *first_payload = (char *)pushes.iov_base + push_length - SMALL - strlen("\r\n");
    double start = 0;

    for (long batch = 0; batch < warm_up + batches; batch++) {
        if (batch == warm_up) start = seconds();
        for (long call = 0; call < depth; call++)
            stamp(first_payload + call * push_length, SMALL, batch * depth + call);
        redis_send(server, &pushes, 1);
        for (long call = 0; call < depth; call++)
            freeReplyObject(redis_reply(server, REDIS_REPLY_INTEGER));
        redis_send(server, &pops, 1);
        for (long call = 0; call < depth; call++) {
            redisReply *reply = redis_reply(server, REDIS_REPLY_STRING);
            REQUIRE(reply->len == SMALL && is_stamped(reply->str, SMALL, batch * depth + call));
            freeReplyObject(reply);
        }
    }
    figure("rate", 2 * depth * batches / (seconds() - start));
    return 0;
}
