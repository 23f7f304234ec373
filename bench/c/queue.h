/* A queue of payloads of one size, used a call at a time. A program written against it is linked
 * once with each queue_*.c, so that all sides run the same code. */
#ifndef QUEUE_H
#define QUEUE_H

#include "bench.h"

struct queue;

struct queue *queue_open(const char *name, size_t size);

/* No two payloads in a queue may have the same number. */
void queue_put(struct queue *queue, long number, const char *payload);

/* Waits for the oldest payload, which stays valid until the queue's next take. */
const char *queue_take(struct queue *queue);

/* ---- Only for queue_space.c ---- */

/* Adds a tuple that no take matches if names have a prefix. */
void queue_put_bystander(struct queue *queue);

/* A put and a take without copies: the first payload is filled, and the second read, in place. */
char *queue_reserve(struct queue *queue);
void queue_put_reserved(struct queue *queue, long number, char *payload);
const char *queue_borrow(struct queue *queue);

#endif
