/* Every rank streams to the next while it receives from the one before. Rank 0 prints the MB/s that
 * each rank sent, over the time until all were done. */
#include <mpi.h>
#include <stdio.h>

enum { MESSAGE_BYTES = 4 << 20, STEPS = 8 };

static char sent[MESSAGE_BYTES];
static char received[MESSAGE_BYTES];

static void exchange(int rank, int size)
{
    MPI_Sendrecv(sent, MESSAGE_BYTES, MPI_BYTE, (rank + 1) % size, 0, received, MESSAGE_BYTES,
                 MPI_BYTE, (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* MPI's default error handler ends the job on any failure. */
int main(int argc, char **argv)
{
    int rank;
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    exchange(rank, size);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (int step = 0; step < STEPS; step++)
        exchange(rank, size);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("%.1f\n", 1e-6 * MESSAGE_BYTES * STEPS / (MPI_Wtime() - start));
    MPI_Finalize();
    return 0;
}
