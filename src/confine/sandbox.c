#include "confine/sandbox.h"

#include "base/error.h"
#include "base/idset.h"
#include "confine/cgroup.h"
#include "model/task_environment.h"
#include "os/fd.h"
#include "os/process_tree.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

static bool limit_memory(const Sandbox *sandbox)
{
    /* Swap would let a job past its limit. A kernel that does not account for it has no file. */
    cgroup_write(sandbox->cgroup, "memory.swap.max", "0");
    return cgroup_write(sandbox->cgroup, "memory.max", "%" PRId64, sandbox->memory) &&
           cgroup_write(sandbox->cgroup, "memory.oom.group", "1");
}

static bool limit_cpus(const Sandbox *sandbox, const GArray *cpus)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < cpus->len; i++)
        g_string_append_printf(list, "%u,", g_array_index(cpus, unsigned, i));
    return cgroup_write(sandbox->cgroup, "cpuset.cpus", "%s", list->str);
}

static bool make_cgroup(Sandbox *sandbox, const Launch *launch, const GArray *cpus, int folder,
                        GError **error)
{
    const KernelFeatures *features = &sandbox->host->features;
    /* The link comes first, so that a monitor that is killed leaves no cgroup unaccounted for. */
    sandbox->cgroup = g_strdup_printf("%s/fatia-job-%" PRId64 "-%d-%" PRId64, features->cgroup,
                                      launch->run.id, getpid(), (int64_t)g_get_monotonic_time());
    if (symlinkat(sandbox->cgroup, folder, SPOOL_CGROUP) < 0 || mkdir(sandbox->cgroup, 0755) < 0)
        return fail_errno(error, "cannot create a cgroup in %s", features->cgroup);
    if ((features->limits_memory && !limit_memory(sandbox)) ||
        (features->limits_cpus && !limit_cpus(sandbox, cpus)) ||
        (features->max_tasks &&
         !cgroup_write(sandbox->cgroup, "pids.max", "%" PRId64, features->max_tasks)))
        return fail_errno(error, "cannot set the limits of %s", sandbox->cgroup);
    devices_set_exemption(&sandbox->host->devices, sandbox->cgroup, true);
    return features->filter_fault ||
           devices_filter(&sandbox->host->devices, sandbox->cgroup, launch->gpus, error);
}

/* Whoever can write to its parent may have put another's folder in the new one's place. */
static int open_new_folder(const char *path)
{
    auto_fd folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (folder < 0 || fstat(folder, &status) < 0)
        return -1;
    g_autofree char *opened = g_strdup_printf("/proc/self/fd/%d", folder);
    g_autoptr(GDir) entries = g_dir_open(opened, 0, NULL);
    if (status.st_uid == geteuid() && entries && !g_dir_read_name(entries))
        return fd_steal(&folder);
    errno = EEXIST;
    return -1;
}

static bool make_tmp(Sandbox *sandbox, const Launch *launch, int folder, GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/" JOB_TMPDIR_PREFIX "%" PRId64 "-XXXXXX",
                                            launch->tmp_dir, launch->run.id);
    auto_fd tmp = g_mkdtemp(path) ? open_new_folder(path) : -1;
    if (tmp >= 0)
        sandbox->tmp = g_steal_pointer(&path);
    return (tmp >= 0 && fchown(tmp, launch->uid, -1) == 0 &&
            symlinkat(sandbox->tmp, folder, SPOOL_TMP) == 0) ||
           fail_errno(error, "cannot create a TMPDIR in %s", launch->tmp_dir);
}

bool sandbox_create(Sandbox *sandbox, const Launch *launch, int folder, GError **error)
{
    g_autoptr(GArray) cpus = idset_parse(launch->cpus ? launch->cpus : "");
    if (!cpus)
        return fail(error, ERROR_FAILED, "the job's CPUs are malformed");
    for (guint i = 0; i < cpus->len; i++)
        CPU_SET_S(g_array_index(cpus, unsigned, i), sizeof sandbox->cpus, sandbox->cpus);
    sandbox->memory = launch->size.memory;
    return (!sandbox->host->features.cgroup || make_cgroup(sandbox, launch, cpus, folder, error)) &&
           make_tmp(sandbox, launch, folder, error);
}

void sandbox_recover(Sandbox *sandbox, int folder)
{
    sandbox->cgroup = spool_read_link(folder, SPOOL_CGROUP);
    sandbox->tmp = spool_read_link(folder, SPOOL_TMP);
}

pid_t sandbox_fork(const Sandbox *sandbox)
{
    pid_t pid = sandbox->cgroup ? cgroup_fork(sandbox->cgroup) : fork();
    /* This is needed even with a cpuset, which older kernels do not apply to a new child. */
    if (pid == 0)
        sched_setaffinity(0, sizeof sandbox->cpus, sandbox->cpus);
    return pid;
}

GArray *sandbox_processes(const Sandbox *sandbox)
{
    return sandbox->cgroup ? cgroup_processes(sandbox->cgroup) : process_tree_list_fast(getpid());
}

void sandbox_signal(const Sandbox *sandbox, int signal)
{
    /* cgroup.kill needs Linux 5.14. No fork can escape it. */
    if (signal == SIGKILL && sandbox->cgroup && cgroup_write(sandbox->cgroup, "cgroup.kill", "1"))
        return;
    g_autoptr(GArray) pids =
        sandbox->cgroup ? cgroup_processes(sandbox->cgroup) : process_tree_list(getpid(), NULL);
    process_list_signal(pids, getpid(), signal);
}

bool sandbox_is_occupied(const Sandbox *sandbox)
{
    return sandbox->cgroup && cgroup_value(sandbox->cgroup, "cgroup.events", "populated ");
}

/* A thread may narrow its own set. */
static void pin_threads(const Sandbox *sandbox, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    for (const char *name; threads && (name = g_dir_read_name(threads));) {
        pid_t thread = (pid_t)strtol(name, NULL, 10);
        cpu_set_t target[CPU_SETS];
        if (sched_getaffinity(thread, sizeof target, target) < 0)
            continue;
        CPU_OR_S(sizeof target, target, target, sandbox->cpus);
        if (!CPU_EQUAL_S(sizeof target, target, sandbox->cpus))
            sched_setaffinity(thread, sizeof sandbox->cpus, sandbox->cpus);
    }
}

void sandbox_pin(const Sandbox *sandbox, const GArray *pids)
{
    for (guint i = 0; i < pids->len && !sandbox->host->features.limits_cpus; i++)
        pin_threads(sandbox, g_array_index(pids, pid_t, i));
}

bool sandbox_ran_out_of_memory(const Sandbox *sandbox)
{
    return sandbox->cgroup && sandbox->host->features.limits_memory &&
           cgroup_value(sandbox->cgroup, "memory.events", "oom_kill ") > 0;
}

bool sandbox_ran_out_of_tasks(const Sandbox *sandbox)
{
    return sandbox->cgroup && sandbox->host->features.max_tasks &&
           cgroup_value(sandbox->cgroup, "pids.events", "max ") > 0;
}

int64_t sandbox_shared_memory(const Sandbox *sandbox)
{
    if (!sandbox->cgroup || !sandbox->host->features.limits_memory)
        return UNCOUNTED;
    return cgroup_value(sandbox->cgroup, "memory.stat", "shmem ");
}

void sandbox_remove(Sandbox *sandbox)
{
    if (sandbox->cgroup) {
        devices_set_exemption(&sandbox->host->devices, sandbox->cgroup, false);
        rmdir(sandbox->cgroup);
    }
    if (sandbox->tmp)
        rmdir(sandbox->tmp);
    g_clear_pointer(&sandbox->cgroup, g_free);
    g_clear_pointer(&sandbox->tmp, g_free);
}
