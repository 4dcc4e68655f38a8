/* shm.c - the files that an ended job has left in /dev/shm, where they go on holding memory.
 *
 * Tests supply a folder "shm" in the folder that FATIA_TEST_DEVICES names. */
#include "base/size.h"
#include "monitor/as_user.h"
#include "os/fd.h"

#include <fcntl.h>
#include <fts.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

/* Less is not worth a search or an alert; many programs leave a few semaphores. */
#define MIN_LEFT MIB
#define MIN_OF_OWNER (16 * MIB)
/* The job's GPUs wait for the search. After this long it reports what it has found. */
#define SEARCH_TIMEOUT SECOND
/* The kernel dates files by a coarse clock, which is up to a tick behind. */
#define FILE_CLOCK_LAG (SECOND / 100)

typedef struct {
    int64_t recent, all; /* bytes */
} FileSizes;

static bool holds_little(const char *folder)
{
    struct statvfs status;
    return statvfs(folder, &status) < 0 ||
           (status.f_blocks - status.f_bfree) * status.f_frsize < (uint64_t)MIN_OF_OWNER;
}

/* The job's TMPDIR, `skipped`, is being removed. */
static FileSizes add_up_own_files(char *folder, const char *skipped, Instant start)
{
    FileSizes sizes = {0};
    Instant deadline = g_get_monotonic_time() + SEARCH_TIMEOUT;
    uid_t owner = geteuid();
    FTS *tree = fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_XDEV, NULL);
    if (!tree)
        return sizes;
    for (FTSENT *entry; g_get_monotonic_time() < deadline && (entry = fts_read(tree));) {
        const struct stat *file = entry->fts_statp;
        if (entry->fts_info == FTS_D && entry->fts_level > FTS_ROOTLEVEL &&
            (file->st_uid != owner || g_strcmp0(entry->fts_path, skipped) == 0))
            fts_set(tree, entry, FTS_SKIP);
        if (entry->fts_info != FTS_F || file->st_uid != owner)
            continue;
        int64_t bytes = file->st_blocks * S_BLKSIZE / (int64_t)MAX(file->st_nlink, 1);
        sizes.all += bytes;
        if (file->st_ctim.tv_sec * SECOND + file->st_ctim.tv_nsec / 1000 >= start - FILE_CLOCK_LAG)
            sizes.recent += bytes;
    }
    fts_close(tree);
    return sizes;
}

/* It omits the owner's other groups, so that the user directory is not asked. */
static bool become_owner(const Launch *launch)
{
    return geteuid() != 0 ||
           (setgroups(0, NULL) == 0 && setgid(launch->gid) == 0 && setuid(launch->uid) == 0);
}

static FileSizes search_as_owner(char *folder, const Sandbox *sandbox, const Launch *launch,
                                 Instant start)
{
    FileSizes sizes = {0};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return sizes;
    auto_fd result = ends[0];
    pid_t pid = fork();
    if (pid == 0) {
        dup2(ends[1], STDOUT_FILENO);
        closefrom(STDERR_FILENO + 1);
        if (become_owner(launch))
            sizes = add_up_own_files(folder, sandbox->tmp, start);
        _exit(write(STDOUT_FILENO, &sizes, sizeof sizes) < 0);
    }
    fd_close(&ends[1]);
    if (pid < 0)
        return sizes;
    if (poll(&(struct pollfd){result, POLLIN}, 1, 2 * SEARCH_TIMEOUT / 1000) != 1 ||
        read(result, &sizes, sizeof sizes) != sizeof sizes)
        kill(pid, SIGKILL);
    return sizes;
}

void shm_measure(const Sandbox *sandbox, const Launch *launch, Instant start, Sample *totals)
{
    const char *devices = g_getenv("FATIA_TEST_DEVICES");
    g_autofree char *folder = g_build_filename(devices ? devices : "/dev", "shm", NULL);
    if (holds_little(folder))
        return;
    int64_t charged = sandbox_shared_memory(sandbox);
    if (charged != UNCOUNTED && charged < MIN_LEFT)
        return;
    FileSizes sizes = search_as_owner(folder, sandbox, launch, start);
    if (sizes.recent < MIN_LEFT || sizes.all < MIN_OF_OWNER)
        return;
    totals->shm_left = charged == UNCOUNTED ? sizes.recent : MIN(sizes.recent, charged);
    totals->shm_of_owner = sizes.all;
}
