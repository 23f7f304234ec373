/* A queue that is a pair of ZeroMQ sockets, PUSH and PULL, with no high-water mark. It suits only
 * farm.c with -DIN_FLIGHT, since a socket goes one way and the window bounds what is under way.
 *
 * Every process has WORKERS in its environment, and the master has ADDRESS too. It listens there,
 * and prints each queue's endpoint as NAME=ENDPOINT, which the workers need in theirs. */
#include <zmq.h>

#include "queue.h"

#ifndef IN_FLIGHT
#define IN_FLIGHT 1
#endif

/* In milliseconds. Nothing else tells a process that another has failed. */
enum { PATIENCE = 30000 };

struct queue {
    void *socket;
    void *arrivals; /* Tells of workers that connect, until all have. */
    size_t size;
    char *ring; /* Payloads are sent from here, which saves an allocation for each. */
    long slots, next_slot;
    zmq_msg_t taken;
    struct queue *next;
};

static void *context;
static struct queue *queues;
static long workers;

/* Waits until all that was put has left. */
static void close_all(void) {
    for (struct queue *queue = queues; queue; queue = queue->next) {
        zmq_close(queue->socket);
        if (queue->arrivals) zmq_close(queue->arrivals);
    }
    zmq_ctx_term(context);
}

static void set(struct queue *queue, int option, int value) {
    REQUIRE(zmq_setsockopt(queue->socket, option, &value, sizeof value) == 0);
}

static void watch_arrivals(struct queue *queue) {
    const char *events = "inproc://arrivals";
    REQUIRE(zmq_socket_monitor(queue->socket, events, ZMQ_EVENT_HANDSHAKE_SUCCEEDED) == 0);
    queue->arrivals = zmq_socket(context, ZMQ_PAIR);
    REQUIRE(zmq_connect(queue->arrivals, events) == 0);
}

/* PUSH deals in turn to those who are there, so a late worker would miss its share. */
static void await_workers(struct queue *queue) {
    enum { FRAMES_PER_EVENT = 2 };
    int events;
    for (int frame = 0; frame < FRAMES_PER_EVENT * workers; frame++)
        REQUIRE(zmq_recv(queue->arrivals, &events, sizeof events, 0) >= 0);
    REQUIRE(zmq_socket_monitor(queue->socket, NULL, 0) == 0 && zmq_close(queue->arrivals) == 0);
    queue->arrivals = NULL;
    /* Asking this makes the socket take note of its new connections. */
    REQUIRE(zmq_getsockopt(queue->socket, ZMQ_EVENTS, &events, &(size_t){sizeof events}) == 0);
}

static void listen_at(struct queue *queue, const char *name, const char *address) {
    char endpoint[256];
    size_t size = sizeof endpoint;
    snprintf(endpoint, size, "tcp://%s:*", address);
    REQUIRE(zmq_bind(queue->socket, endpoint) == 0);
    REQUIRE(zmq_getsockopt(queue->socket, ZMQ_LAST_ENDPOINT, endpoint, &size) == 0);
    printf("%s=%s\n", name, endpoint);
    fflush(stdout);
}

struct queue *queue_open(const char *name, size_t size) {
    int is_master = getenv("ADDRESS") != NULL, is_tasks = strcmp(name, "tasks") == 0;
    struct queue *queue = malloc(sizeof *queue);
    if (!context) REQUIRE((context = zmq_ctx_new()) && atexit(close_all) == 0);
    void *socket = zmq_socket(context, is_master == is_tasks ? ZMQ_PUSH : ZMQ_PULL);
    REQUIRE(queue && socket);
    *queue = (struct queue){.socket = socket, .size = size, .next = queues};
    queues = queue;
    zmq_msg_init(&queue->taken);

    /* One slow worker may hold the whole window, while the others get as much each. */
    workers = atol(getenv("WORKERS"));
    queue->slots = (IN_FLIGHT * workers + 1) * workers;
    REQUIRE(queue->ring = malloc(queue->slots * size));

    set(queue, ZMQ_SNDHWM, 0), set(queue, ZMQ_RCVHWM, 0);
    set(queue, ZMQ_RCVTIMEO, PATIENCE), set(queue, ZMQ_LINGER, PATIENCE);

    if (is_master && is_tasks) watch_arrivals(queue);
    if (is_master) listen_at(queue, name, getenv("ADDRESS"));
    else REQUIRE(zmq_connect(socket, getenv(name)) == 0);
    return queue;
}

void queue_put(struct queue *queue, long number, const char *payload) {
    (void)number;
    if (queue->arrivals) await_workers(queue);
    char *slot = memcpy(queue->ring + queue->next_slot * queue->size, payload, queue->size);
    if (++queue->next_slot == queue->slots) queue->next_slot = 0;
    REQUIRE(zmq_send_const(queue->socket, slot, queue->size, 0) == (int)queue->size);
}

const char *queue_take(struct queue *queue) {
    REQUIRE(zmq_msg_recv(&queue->taken, queue->socket, 0) == (int)queue->size);
    return zmq_msg_data(&queue->taken);
}
