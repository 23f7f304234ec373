/* A queue that is a named pipe of the kernel, with one write a message. -DCAPACITY=BYTES asks for
 * more room than the usual. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "queue.h"

struct queue {
    char path[64];
    int file;
    ssize_t size;
    char *taken;
};

struct queue *queue_open(const char *name, size_t size) {
    struct queue *pipe = malloc(sizeof *pipe);
    REQUIRE(pipe);
    *pipe = (struct queue){"", -1, (ssize_t)size, malloc(size)};
    snprintf(pipe->path, sizeof pipe->path, "%s.fifo", name);
    REQUIRE(pipe->taken && (mkfifo(pipe->path, 0600) == 0 || errno == EEXIST));
    return pipe;
}

/* The first use tells which end this is. A process that held both would miss the other's death. */
static int end(struct queue *pipe, int direction) {
    if (pipe->file < 0) {
        REQUIRE((pipe->file = open(pipe->path, direction)) >= 0);
#ifdef CAPACITY
        REQUIRE(fcntl(pipe->file, F_SETPIPE_SZ, CAPACITY) >= CAPACITY);
#endif
    }
    return pipe->file;
}

void queue_put(struct queue *pipe, long number, const char *payload) {
    (void)number;
    REQUIRE(write(end(pipe, O_WRONLY), payload, pipe->size) == pipe->size);
}

const char *queue_take(struct queue *pipe) {
    for (ssize_t have = 0, count; have < pipe->size; have += count)
        REQUIRE((count = read(end(pipe, O_RDONLY), pipe->taken + have, pipe->size - have)) > 0);
    return pipe->taken;
}
