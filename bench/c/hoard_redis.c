/* hoard_redis COUNT: sets COUNT keys, then reads and deletes them, with a checkpoint before,
 * between and after. COUNT is a multiple of 1,000. */
#include "redis.h"

enum { BATCH = 1000 };

static redisContext *server;

static redisReply *call(const char *command, long first, int with_values, int type) {
    static char names[BATCH][NAME_LENGTH + 1], values[BATCH][SMALL];
    static const char *words[1 + 2 * BATCH];
    static size_t lengths[1 + 2 * BATCH];
    int count = 1;
    words[0] = command, lengths[0] = strlen(command);
    for (int key = 0; key < BATCH; key++) {
        make_name(names[key], 't', first + key);
        words[count] = names[key], lengths[count++] = NAME_LENGTH;
        if (!with_values) continue;
        stamp(values[key], SMALL, first + key);
        words[count] = values[key], lengths[count++] = SMALL;
    }
    REQUIRE(redisAppendCommandArgv(server, count, words, lengths) == REDIS_OK);
    return redis_reply(server, type);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    long count = atol(argv[1]);
    server = redis_connect();
    checkpoint();
    for (long first = 0; first < count; first += BATCH)
        freeReplyObject(call("MSET", first, 1, REDIS_REPLY_STATUS));
    checkpoint();
    for (long first = 0; first < count; first += BATCH) {
        redisReply *values = call("MGET", first, 0, REDIS_REPLY_ARRAY);
        REQUIRE(values->elements == BATCH);
        for (int key = 0; key < BATCH; key++) {
            redisReply *value = values->element[key];
            REQUIRE(value->len == SMALL && is_stamped(value->str, SMALL, first + key));
        }
        freeReplyObject(values);
        redisReply *deleted = call("DEL", first, 0, REDIS_REPLY_INTEGER);
        REQUIRE(deleted->integer == BATCH);
        freeReplyObject(deleted);
    }
    /* Its allocator would otherwise take ten seconds to let go. */
    freeReplyObject(redisCommand(server, "MEMORY PURGE"));
    checkpoint();
    return 0;
}
