/* Waits for ever beside the threads that OpenMP keeps for its next parallel region. */
#include "check.h"

int main(void) {
    int threads = 0;
#pragma omp parallel num_threads(4) reduction(+ : threads)
    threads++;
    CHECK(threads == 4);
    return get(open_object("tasks"), "task*", NULL, 0);
}
