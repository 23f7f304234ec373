/* The farm of farm.h for MPI. Each message holds PER_MESSAGE tasks, and the master keeps IN_FLIGHT
 * messages with every worker, sending the next when one comes back. */
#include <mpi.h>

#include "farm.h"

#ifndef PER_MESSAGE
#define PER_MESSAGE 1
#define IN_FLIGHT 1
#endif

static char message[PER_MESSAGE][SMALL];

static void send_to(int rank, int count) {
    MPI_Send(message, count * SMALL, MPI_BYTE, rank, 0, MPI_COMM_WORLD);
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

static void deal(int rank, long *dealt) {
    int count = 0;
    while (count < PER_MESSAGE && *dealt < wave.count)
        stamp(message[count++], SMALL, wave.first + (*dealt)++);
    if (count > 0) send_to(rank, count);
}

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
        send_to(master, count);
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
        stamp(message[0], SMALL, END);
        for (rank = 1; rank <= farm.workers; rank++) send_to(rank, 1);
    } else {
        worker();
    }
    return MPI_Finalize();
}
