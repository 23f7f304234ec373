/* The tasks of farm.h in a sequential loop. */
#include "farm.h"

void farm_out(void) {
    static char payload[TASK_SIZE];
    for (long task = wave.first; task < wave.first + wave.count; task++) {
        stamp(payload, TASK_SIZE, task);
        work(payload, payload);
        collect(payload);
    }
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    measure();
    return 0;
}
