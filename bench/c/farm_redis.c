/* The farm of farm.h for Redis lists, pipelined. The master keeps DEPTH commands in flight, and a
 * worker sends its results and its next request in one write. A command carries up to PER_MESSAGE
 * tasks. */
#include "farm.h"
#include "redis.h"

#ifndef PER_MESSAGE
#define PER_MESSAGE 1
#endif

enum { DEPTH = 256 };

static redisContext *server;
static char output[DEPTH * (64 + PER_MESSAGE * (SMALL + 8))], *end = output;
static char tasks_pop[128], results_pop[128];

static void flush(void) {
    redis_send(server, &(struct iovec){output, end - output}, 1);
    end = output;
}

/* Begins a push of `count` payloads. */
static void push(const char *list, long count) {
    end += sprintf(end, "*%ld\r\n$5\r\nLPUSH\r\n$%zu\r\n%s\r\n", count + 2, strlen(list), list);
}

/* Where the push's next payload goes. */
static char *payload(void) {
    char *place = stpcpy(end, "$64\r\n");
    end = stpcpy(place + SMALL, "\r\n");
    return place;
}

static void format_pop(char *into, const char *list) {
    char *command;
    int length = PER_MESSAGE == 1
                     ? redisFormatCommand(&command, "BRPOP %s 0", list)
                     : redisFormatCommand(&command, "BLMPOP 0 1 %s RIGHT COUNT %d", list, PER_MESSAGE);
    memcpy(into, command, length);
}

/* The payloads of the next pop's reply, which stay valid until the one after. */
static redisReply **popped(long *count) {
    static redisReply *reply;
    freeReplyObject(reply);
    reply = redis_reply(server, REDIS_REPLY_ARRAY);
    REQUIRE(reply->elements == 2);
    *count = PER_MESSAGE == 1 ? 1 : reply->element[1]->elements;
    redisReply **payloads = PER_MESSAGE == 1 ? &reply->element[1] : reply->element[1]->element;
    for (long index = 0; index < *count; index++) REQUIRE(payloads[index]->len == SMALL);
    return payloads;
}

static void await_pushes(long count) {
    while (count-- > 0) freeReplyObject(redis_reply(server, REDIS_REPLY_INTEGER));
}

static long least(long a, long b) { return a < b ? a : b; }

void farm_out(void) {
    long commands, count;
    for (long sent = 0; sent < wave.count; flush(), await_pushes(commands)) {
        for (commands = 0; commands < DEPTH && sent < wave.count; commands++) {
            push("tasks", count = least(PER_MESSAGE, wave.count - sent));
            while (count-- > 0) stamp(payload(), SMALL, wave.first + sent++);
        }
    }
    while (wave.collected < wave.count) {
        /* No more pops than are sure to be answered. */
        commands = least(DEPTH, (wave.count - wave.collected + PER_MESSAGE - 1) / PER_MESSAGE);
        for (long pop = 0; pop < commands; pop++) end = stpcpy(end, results_pop);
        for (flush(); commands > 0; commands--) {
            redisReply **results = popped(&count);
            for (long result = 0; result < count; result++) collect(results[result]->str);
        }
    }
}

static void master(void) {
    for (long worker = 0; worker < farm.workers; worker++)
        freeReplyObject(redisCommand(server, "BRPOP ready 0"));
    measure();
    /* One at a time, or a worker might take two. */
    for (long worker = 0; worker < farm.workers; worker++) {
        push("tasks", 1);
        stamp(payload(), SMALL, END);
        flush(), await_pushes(1);
        freeReplyObject(redisCommand(server, "BRPOP gone 0"));
    }
}

static void worker(void) {
    freeReplyObject(redisCommand(server, "LPUSH ready 1"));
    for (long count = 0;;) {
        end = stpcpy(end, tasks_pop);
        flush(), await_pushes(count > 0);
        redisReply **tasks = popped(&count);
        push("results", count);
        for (long task = 0; task < count; task++) {
            if (work(tasks[task]->str, payload())) continue;
            freeReplyObject(redisCommand(server, "LPUSH gone 1"));
            return;
        }
    }
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    server = redis_connect();
    format_pop(tasks_pop, "tasks"), format_pop(results_pop, "results");
    if (strcmp(farm.role, "master") == 0) master();
    else worker();
    return 0;
}
