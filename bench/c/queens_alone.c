/* queens_alone SIZE: the example's own search, in one process. */
#define main worker_main
#include "../../examples/queens/worker.c"
#undef main

#include "bench.h"

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    int size = atoi(argv[1]);
    long total = 0;
    for (int i = 0; i < size * size; i++)
        total += finish(&(struct board){size, i / size, i % size}, 0, 0, 0, 0);
    printf("%d queens: %ld solutions\n", size, total);
    return 0;
}
