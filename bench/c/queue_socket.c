/* The least that a queue of one can be over TCP: another process answers each message with the one
 * before it. Both ends block in `recv` or, with -DPOLL, poll and yield. */
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include "queue.h"

struct queue {
    int socket;
    char taken[SMALL];
};

static int without_delay(int socket) {
    REQUIRE(setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0);
    return socket;
}

static int receive(int socket, char *message) {
    ssize_t count = 0;
#ifdef POLL
    while ((count = recv(socket, message, SMALL, MSG_DONTWAIT)) < 0 && errno == EAGAIN)
        sched_yield();
    if (count < 0 || count == SMALL) return count == SMALL;
#endif
    return recv(socket, message + count, SMALL - count, MSG_WAITALL) == SMALL - count;
}

static void serve(int client) {
    char messages[2][SMALL] = {""};
    for (int turn = 1; receive(client, messages[turn]); turn = !turn)
        REQUIRE(send(client, messages[!turn], SMALL, 0) == SMALL);
    _exit(0);
}

struct queue *queue_open(const char *name, size_t size) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *generic = (struct sockaddr *)&address;
    socklen_t length = sizeof address;
    struct queue *queue = calloc(1, sizeof *queue);
    int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(name && size == SMALL && queue);
    REQUIRE(bind(listener, generic, length) == 0 && listen(listener, 1) == 0);
    REQUIRE(getsockname(listener, generic, &length) == 0 && connect(client, generic, length) == 0);
    pid_t server = fork();
    REQUIRE(server >= 0);
    if (server == 0) close(client), serve(without_delay(accept(listener, NULL, NULL)));
    queue->socket = without_delay(client);
    return queue;
}

void queue_put(struct queue *queue, long number, const char *payload) {
    (void)number;
    REQUIRE(send(queue->socket, payload, SMALL, 0) == SMALL);
    REQUIRE(receive(queue->socket, queue->taken));
}

const char *queue_take(struct queue *queue) {
    static const char request[SMALL];
    queue_put(queue, 0, request);
    return queue->taken;
}
