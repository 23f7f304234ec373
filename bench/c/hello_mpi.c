/* hello.c for MPI. */
#include <mpi.h>

#include "bench.h"

int main(int argc, char **argv) {
    int rank, greeting, heard;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    greeting = rank != 0;
    MPI_Reduce(&greeting, &heard, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) figure("heard", heard);
    return MPI_Finalize();
}
