/* The farm of farm.h for MPI. Each message holds PER_MESSAGE tasks, and the master keeps IN_FLIGHT
 * messages with every worker, sending the next when one comes back. MPI_Send waits for
 * the receiver of a large message, so -DNONBLOCKING gives each one in flight its own buffer. */
#include <mpi.h>

#include "farm.h"

#ifndef PER_MESSAGE
#define PER_MESSAGE 1
#endif
#ifndef IN_FLIGHT
#define IN_FLIGHT 1
#endif
_Static_assert(PER_MESSAGE == 1 || TASK_SIZE == SMALL, "results are written over their tasks");

static _Alignas(64) char message[PER_MESSAGE][TASK_SIZE];

static void send_to(int rank, int size) {
    MPI_Send(message, size, MPI_BYTE, rank, 0, MPI_COMM_WORLD);
}

/* Returns the number of payloads, and who sent them. */
static int receive(int *rank) {
    MPI_Status status;
    int size = SMALL;
    MPI_Recv(message, sizeof message, MPI_BYTE, *rank, 0, MPI_COMM_WORLD, &status);
    if (PER_MESSAGE > 1) MPI_Get_count(&status, MPI_BYTE, &size);
    *rank = status.MPI_SOURCE;
    return size / SMALL;
}

#ifdef NONBLOCKING
/* A worker answers in order, so its oldest buffer is the one that is free again. */
static void deal(int rank, long *dealt) {
    static struct window {
        char tasks[IN_FLIGHT][TASK_SIZE];
        MPI_Request sends[IN_FLIGHT];
        long sent;
    } *windows;
    if (*dealt == wave.count) return;
    if (!windows) REQUIRE(windows = calloc(farm.workers, sizeof *windows));
    struct window *window = &windows[rank - 1];
    int at = window->sent % IN_FLIGHT;
    if (window->sent++ >= IN_FLIGHT) MPI_Wait(&window->sends[at], MPI_STATUS_IGNORE);
    stamp(window->tasks[at], TASK_SIZE, wave.first + (*dealt)++);
    MPI_Isend(window->tasks[at], TASK_SIZE, MPI_BYTE, rank, 0, MPI_COMM_WORLD, &window->sends[at]);
}
#else
static void deal(int rank, long *dealt) {
    int count = 0;
    while (count < PER_MESSAGE && *dealt < wave.count)
        stamp(message[count++], TASK_SIZE, wave.first + (*dealt)++);
    if (count > 0) send_to(rank, count * TASK_SIZE);
}
#endif

void farm_out(void) {
    long dealt = 0;
    for (int turn = 0; turn < IN_FLIGHT; turn++)
        for (int rank = 1; rank <= farm.workers; rank++) deal(rank, &dealt);
    while (wave.collected < wave.count) {
        int rank = MPI_ANY_SOURCE, count = receive(&rank);
        for (int result = 0; result < count; result++) collect(message[result]);
        deal(rank, &dealt);
    }
}

static void worker(void) {
    for (int master = 0;;) {
        int count = receive(&master);
        for (int task = 0; task < count; task++)
            if (!work(message[task], message[task])) return;
        send_to(master, count * SMALL);
    }
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    read_arguments(argc, argv);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        measure();
        stamp(message[0], TASK_SIZE, END);
        for (rank = 1; rank <= farm.workers; rank++) send_to(rank, TASK_SIZE);
    } else {
        worker();
    }
    return MPI_Finalize();
}
