/* knapsack_alone ITEMS: the example's own search, in one process, whose bound is a variable. */
#include <sng.h>

static int unshared(int space, char *name, void *value, int size) {
    (void)space, (void)name, (void)value, (void)size;
    return 0;
}

#define cnf_tsread unshared
#define cnf_tsget unshared
#define cnf_tsput unshared
#define main worker_main
#include "../../examples/knapsack/worker.c"
#undef main

#include "bench.h"

static int denser_first(const void *left, const void *right) {
    const struct item *a = left, *b = right;
    long difference = (long)b->value * a->weight - (long)a->value * b->weight;
    return (difference > 0) - (difference < 0);
}

int main(int argc, char **argv) {
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    REQUIRE(file);
    for (char line[256]; fgets(line, sizeof line, file) && problem.count < MAX_ITEMS;) {
        struct item *item = &problem.items[problem.count];
        sscanf(line, " capacity %d", &problem.capacity);
        problem.count += sscanf(line, "%d %d", &item->weight, &item->value) == 2;
    }
    qsort(problem.items, problem.count, sizeof *problem.items, denser_first);
    search((struct node){0, 0, 0});
    printf("%d items: best value %d\n", problem.count, best);
    return 0;
}
