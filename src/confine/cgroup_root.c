#include "confine/cgroup_root.h"

#include "base/error.h"
#include "confine/cgroup.h"
#include "os/file.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <systemd/sd-bus.h>
#include <systemd/sd-daemon.h>
#include <systemd/sd-login.h>
#include <unistd.h>

#define SYSTEMD_TIMEOUT (10 * SECOND)
#define SYSTEMD_POLL (SECOND / 200)

static bool ask_for_scope(const char *name, GError **error)
{
    __attribute__((cleanup(sd_bus_flush_close_unrefp))) sd_bus *bus = NULL;
    __attribute__((cleanup(sd_bus_error_free))) sd_bus_error fault = SD_BUS_ERROR_NULL;
    int result = geteuid() == 0 ? sd_bus_open_system(&bus) : sd_bus_open_user(&bus);
    if (result >= 0)
        // clang-format off
        result = sd_bus_call_method(
            bus, "org.freedesktop.systemd1", "/org/freedesktop/systemd1",
            "org.freedesktop.systemd1.Manager", "StartTransientUnit", &fault, NULL,
            "ssa(sv)a(sa(sv))", name, "fail", 8,
            "Description", "s", "Fatia's jobs",
            "Delegate", "b", 1,
            "TasksMax", "t", UINT64_MAX,
            "CollectMode", "s", "inactive-or-failed",
            "KillSignal", "i", SHUTDOWN_SIGNAL,
            /* At shutdown the daemon stops first, then the jobs, then their file systems. */
            "Before", "as", 1, "fatiad.service",
            "After", "as", 2, "network.target", "remote-fs.target",
            "PIDs", "au", 1, 0, /* the caller */
            0);
    // clang-format on
    return result >= 0 || fail(error, ERROR_FAILED, "systemd lent no scope over D-Bus: %s",
                               fault.message ? fault.message : g_strerror(-result));
}

/* systemd moves the caller a moment after it answers. */
static char *await_scope(const char *name, GError **error)
{
    for (Duration waited = 0; waited < SYSTEMD_TIMEOUT; waited += SYSTEMD_POLL) {
        g_autofree char *path = NULL;
        if (sd_pid_get_cgroup(0, &path) >= 0 && g_str_has_suffix(path, name))
            return g_build_filename(cgroup_mount(), path, NULL);
        g_usleep(SYSTEMD_POLL);
    }
    fail(error, ERROR_FAILED, "systemd did not start %s", name);
    return NULL;
}

static char *enter_scope(GError **error)
{
    g_autofree char *name = g_strdup_printf("fatia-jobs-%08x.scope", g_random_int());
    g_autofree char *scope = ask_for_scope(name, error) ? await_scope(name, error) : NULL;
    if (!scope)
        return NULL;
    /* A cgroup that gives controllers to its children may hold no process itself. */
    g_autofree char *leaf = g_build_filename(scope, "monitors", NULL);
    if (mkdir(leaf, 0755) == 0 && cgroup_write(leaf, "cgroup.procs", "0"))
        return g_steal_pointer(&scope);
    fail_errno(error, "cannot enter %s", leaf);
    return NULL;
}

char *cgroup_root_make_child(const char *home, const char *prefix)
{
    g_autofree char *path = g_strdup_printf("%s/%s-XXXXXX", home, prefix);
    return g_mkdtemp_full(path, 0755) ? g_steal_pointer(&path) : NULL;
}

static void try_out(const char *home, GError **error)
{
    g_autofree char *trial = cgroup_root_make_child(home, "fatia-trial");
    if (!trial) {
        fail_errno(error, "cannot create a cgroup in %s", home);
        return;
    }
    pid_t pid = cgroup_fork(trial);
    if (pid == 0)
        _exit(0);
    if (pid < 0 || waitpid(pid, NULL, 0) < 0)

        fail_errno(error, "cannot start a process in a cgroup, which needs Linux 5.7");
    rmdir(trial);
}

/* A quarter of what the kernel allows in all. That is far more than a program needs, and a job that
 * forks without end leaves room for the others. */
static int64_t max_tasks_of_a_job(void)
{
    g_autofree char *pids = file_read_proc("/proc/sys/kernel/pid_max");
    g_autofree char *threads = file_read_proc("/proc/sys/kernel/threads-max");
    return MIN(proc_text_value(pids, ""), proc_text_value(threads, "")) / 4;
}

void cgroup_root_find(KernelFeatures *features)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *home = NULL;
    if (!cgroup_mount())
        fail(&error, ERROR_FAILED, "cgroup v2 is not mounted");
    else
        home = sd_booted() > 0 ? enter_scope(&error) : g_strdup(cgroup_mount());
    if (home)
        try_out(home, &error);
    if (error) {
        features->cgroup_fault = g_strdup(error->message);
        return;
    }
    features->has_scope = sd_booted() > 0;
    features->limits_memory = cgroup_write(home, "cgroup.subtree_control", "+memory");
    features->limits_cpus = cgroup_write(home, "cgroup.subtree_control", "+cpuset");
    if (cgroup_write(home, "cgroup.subtree_control", "+pids"))
        features->max_tasks = max_tasks_of_a_job();
    features->cgroup = g_steal_pointer(&home);
}
