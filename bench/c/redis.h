/* A client of the Redis or Valkey server that the harness started. Commands are formatted once
 * and go to the socket uncopied; hiredis parses the replies. */
#ifndef BENCH_REDIS_H
#define BENCH_REDIS_H

#include <hiredis/hiredis.h>
#include <sys/uio.h>

#include "bench.h"

static inline redisContext *redis_connect(void) {
    const char *port = getenv("REDIS_PORT");
    REQUIRE(port);
    redisContext *server = redisConnect("127.0.0.1", atoi(port));
    REQUIRE(server && !server->err);
    /* Otherwise hiredis frees and regrows its buffer for every large reply. */
    server->reader->maxbuf = 0;
    return server;
}

static inline void redis_send(redisContext *server, const struct iovec *parts, int count) {
    size_t size = 0;
    for (int part = 0; part < count; part++) size += parts[part].iov_len;
    REQUIRE(writev(server->fd, parts, count) == (ssize_t)size);
}

static inline redisReply *redis_reply(redisContext *server, int type) {
    void *reply;
    REQUIRE(redisGetReply(server, &reply) == REDIS_OK);
    REQUIRE(((redisReply *)reply)->type == type);
    return reply;
}

#endif
