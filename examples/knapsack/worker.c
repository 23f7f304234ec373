/* Searches each subtree that it takes, skipping what cannot beat any worker's best. */
#include <sng.h>
#include <stdlib.h>
#include <string.h>

#include "knapsack.h"

static struct problem problem;
static int shared, best;
static long visited;

static void read_best(void) {
    char name[TUPLENAME_LEN] = "best";
    if (cnf_tsread(shared, name, &best, 0) < 0) exit(1);
}

/* Between the get and the put nobody else can have the tuple: it is its own lock. */
static void offer(int value) {
    char name[TUPLENAME_LEN] = "best";
    if (cnf_tsget(shared, name, &best, 0) < 0) exit(1);
    if (value > best) best = value;
    if (cnf_tsput(shared, name, &best, sizeof best) < 0) exit(1);
}

/* The most that a node could be worth, if the last item could be cut to fit. */
static int upper_bound(struct node node) {
    for (int i = node.next; i < problem.count; i++) {
        struct item item = problem.items[i];
        int room = problem.capacity - node.weight;
        if (item.weight > room) return node.value + (long long)item.value * room / item.weight;
        node.weight += item.weight;
        node.value += item.value;
    }
    return node.value;
}

static void search(struct node node) {
    if (visited++ % 10000 == 0) read_best();
    if (node.weight > problem.capacity || upper_bound(node) <= best) return;
    if (node.next == problem.count) {
        offer(node.value);
        return;
    }
    struct item item = problem.items[node.next++];
    search((struct node){node.next, node.weight + item.weight, node.value + item.value});
    search(node);
}

int main(void) {
    int nodes = cnf_open("nodes", 0), results = cnf_open("results", 0);
    char name[TUPLENAME_LEN] = "problem";
    struct node node;

    shared = cnf_open("shared", 0);
    if (cnf_tsread(shared, name, &problem, 0) < 0) return 1;

    for (;;) {
        strcpy(name, "*");
        if (cnf_tsget(nodes, name, &node, 0) < 0) return 1;
        if (node.next < 0) break;

        visited = 0;
        search(node);
        if (cnf_tsput(results, name, &visited, sizeof visited) < 0) return 1;
    }

    /* The other workers need the end marker too. */
    return cnf_tsput(nodes, name, &node, sizeof node) < 0;
}
