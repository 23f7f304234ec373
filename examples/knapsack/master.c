/* Reads the items, hands out subtrees of the search, and checks the best value. */
#include <sng.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "knapsack.h"

#define MAX_NUMBER 1000000

static struct problem problem;

static void read_items(void) {
    int file = cnf_open("items", "r"), number = 0, length;
    char line[256], first;

    while ((length = cnf_fgets(file, line, sizeof line)) > 0) {
        struct item item;
        number++;
        if (sscanf(line, " %c", &first) != 1 || first == '#') continue;
        if (sscanf(line, " capacity %d", &problem.capacity) == 1 && problem.capacity >= 0 &&
            problem.capacity <= MAX_NUMBER)
            continue;
        if (sscanf(line, "%d %d", &item.weight, &item.value) != 2 || problem.count == MAX_ITEMS ||
            item.weight < 1 || item.weight > MAX_NUMBER || item.value < 1 || item.value > MAX_NUMBER) {
            fprintf(stderr, "line %d: expected `capacity N` or up to %d of `WEIGHT VALUE`, 1 to %d\n",
                    number, MAX_ITEMS, MAX_NUMBER);
            exit(1);
        }
        problem.items[problem.count++] = item;
    }
    if (length < 0) exit(1);
}

static int by_density(const void *left, const void *right) {
    const struct item *a = left, *b = right;
    double difference = (double)b->value * a->weight - (double)a->value * b->weight;
    return (difference > 0) - (difference < 0);
}

/* Puts a task for each choice among the first `depth` items, and returns how many. */
static int put_nodes(int nodes, struct node node, int depth) {
    static int serial;
    char name[TUPLENAME_LEN];

    if (node.weight > problem.capacity) return 0;
    if (node.next == depth || node.next == problem.count) {
        sprintf(name, "node%d", serial++);
        if (cnf_tsput(nodes, name, &node, sizeof node) < 0) exit(1);
        return 1;
    }
    struct item item = problem.items[node.next++];
    struct node with = {node.next, node.weight + item.weight, node.value + item.value};
    int tasks = put_nodes(nodes, with, depth);
    return tasks + put_nodes(nodes, node, depth);
}

/* The check: the same answer by another method. */
static int dynamic_programming(void) {
    static int best[MAX_NUMBER + 1];
    for (struct item *item = problem.items; item < problem.items + problem.count; item++)
        for (int room = problem.capacity; room >= item->weight; room--)
            if (best[room] < best[room - item->weight] + item->value)
                best[room] = best[room - item->weight] + item->value;
    return best[problem.capacity];
}

int main(void) {
    int shared = cnf_open("shared", 0), nodes = cnf_open("nodes", 0);
    int results = cnf_open("results", 0), best = 0;
    char name[TUPLENAME_LEN];
    struct node root = {0, 0, 0}, end = {-1, 0, 0};

    read_items();
    qsort(problem.items, problem.count, sizeof(struct item), by_density);
    if (cnf_tsput(shared, "problem", &problem, sizeof problem) < 0) return 1;
    if (cnf_tsput(shared, "best", &best, sizeof best) < 0) return 1;
    int tasks = put_nodes(nodes, root, cnf_gett());
    if (cnf_tsput(nodes, "end", &end, sizeof end) < 0) return 1;

    /* A worker reports after its last update, so once all have, "best" is final. */
    long visited = 0, count;
    for (int i = 0; i < tasks; i++) {
        strcpy(name, "*");
        if (cnf_tsget(results, name, &count, 0) < 0) return 1;
        visited += count;
    }
    strcpy(name, "best");
    if (cnf_tsread(shared, name, &best, 0) < 0) return 1;

    int correct = best == dynamic_programming();
    printf("%d items: best value %d, %s\n", problem.count, best, correct ? "correct" : "WRONG");
    printf("%d tasks, %ld nodes visited\n", tasks, visited);
    return !correct;
}
