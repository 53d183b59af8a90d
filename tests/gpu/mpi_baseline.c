/* The yardstick for a network pair: plain MPI loops from rank 0 to rank 1, with nothing around
 * them. Prints GB/s for windows of sends with one reply each, and half an 8-byte round trip in us.
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { WINDOW = 16, MESSAGE = 1 << 20, WINDOWS = 4, TRIPS = 1000 };

static char messages[WINDOW][MESSAGE];

static void pass(int rank, int sender, int bytes)
{
    if (rank == sender)
        MPI_Send(messages[0], bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
    else
        MPI_Recv(messages[1], bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static double time_windows(int rank, int windows)
{
    double start = MPI_Wtime();
    while (windows-- > 0) {
        MPI_Request requests[WINDOW];
        for (int i = 0; i < WINDOW; i++)
            if (rank == 0)
                MPI_Isend(messages[0], MESSAGE, MPI_BYTE, 1, 1, MPI_COMM_WORLD, &requests[i]);
            else
                MPI_Irecv(messages[i], MESSAGE, MPI_BYTE, 0, 1, MPI_COMM_WORLD, &requests[i]);
        MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
        pass(rank, 1, 1);
    }
    return MPI_Wtime() - start;
}

static double time_trips(int rank, int trips)
{
    double start = MPI_Wtime();
    while (trips-- > 0) {
        pass(rank, 0, 8);
        pass(rank, 1, 8);
    }
    return MPI_Wtime() - start;
}

int main(void)
{
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    memset(messages, 1, sizeof messages);
    time_windows(rank, 1);
    double bandwidth = 1e-9 * WINDOWS * sizeof messages / time_windows(rank, WINDOWS);
    time_trips(rank, TRIPS / 10);
    double latency = 1e6 * time_trips(rank, TRIPS) / TRIPS / 2;
    if (rank == 0)
        printf("%.6g %.6g\n", bandwidth, latency);
    MPI_Finalize();
    return 0;
}
