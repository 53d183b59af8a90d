#include "sweep/launcher.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/random.h"
#include "base/text.h"

static int number_in(const char *variable, int fallback)
{
    const char *text = getenv(variable);
    return text ? (int)strtol(text, NULL, 10) : fallback;
}

static int count_items(const char *list)
{
    int count = 1;
    for (; list && (list = strchr(list, ',')); list++)
        count++;
    return count;
}

int launcher_read(Launch *launch, Error *error)
{
    *launch = (Launch){.size = 1, .local_size = 1};
    /* mpirun within a job leaves its daemon's SLURM_ variables in place, so it is asked first. */
    if (getenv("OMPI_COMM_WORLD_RANK")) {
        *launch = (Launch){.present = true,
                           .rank = number_in("OMPI_COMM_WORLD_RANK", 0),
                           .size = number_in("OMPI_COMM_WORLD_SIZE", 1),
                           .local_rank = number_in("OMPI_COMM_WORLD_LOCAL_RANK", 0),
                           .local_size = number_in("OMPI_COMM_WORLD_LOCAL_SIZE", 1)};
    } else if (getenv("SLURM_STEP_NUM_TASKS")) {
        *launch = (Launch){.present = getenv("PMIX_RANK") != NULL,
                           .slurm = true,
                           .nodes = getenv("SLURM_STEP_NODELIST"),
                           .rank = number_in("SLURM_PROCID", 0),
                           .size = number_in("SLURM_STEP_NUM_TASKS", 1),
                           .local_rank = number_in("SLURM_LOCALID", 0),
                           .local_size = count_items(getenv("SLURM_GTIDS"))};
        if (launch->size > 1 && !launch->present)
            return error_set(error,
                             "srun started %d tasks without PMIx, so they can't meet; use 'srun "
                             "--mpi=pmix' or mpirun",
                             launch->size);
    }
    return 0;
}

bool launcher_shows_terminal(const Launch *launch, int descriptor)
{
    if (!launch->present || launch->slurm)
        return isatty(descriptor);
    /* mpirun gives its ranks a terminal and a pipe whatever it has itself. */
    char link[64];
    char target[16] = "";
    text_format(link, sizeof link, "/proc/%ld/fd/%d", (long)getppid(), descriptor);
    return readlink(link, target, sizeof target - 1) > 0 && strncmp(target, "/dev/pts/", 9) == 0;
}

static int leader_path(char path[PATH_MAX], Error *error)
{
    const char *folder = getenv("PMIX_SERVER_TMPDIR");
    const char *step = getenv("PMIX_NAMESPACE");
    if (!folder || !step)
        return error_set(error, "the launcher set no PMIX_SERVER_TMPDIR or PMIX_NAMESPACE");
    uint64_t key = 0;
    while (*step)
        key = random_mix(key + (unsigned char)*step++);
    char name[64];
    text_format(name, sizeof name, "toposweep-leader-%llx", (unsigned long long)key);
    return file_join(path, folder, name, error);
}

int launcher_announce_leader(const Launch *launch, Error *error)
{
    char path[PATH_MAX];
    char text[16];
    text_format(text, sizeof text, "%d\n", launch->rank);
    return leader_path(path, error) < 0 ? -1 : file_write(path, text, strlen(text), error);
}

int launcher_find_leader(int *leader, Error *error)
{
    char path[PATH_MAX];
    char *text;
    size_t length;
    if (leader_path(path, error) < 0 || file_read(path, 1 << 20, &text, &length, error) < 0)
        return error_prefix(error, "can't find this node's first rank");
    *leader = (int)strtol(text, NULL, 10);
    free(text);
    return 0;
}
