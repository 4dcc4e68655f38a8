/* host.c - finding what the kernel can enforce, and a parent for the jobs' cgroups.
 *
 * Under systemd the parent is a delegated scope, into which the caller moves, so that its monitors
 * and their jobs outlive the daemon's service. Elsewhere it is the top of the hierarchy. */
#include "confine/host.h"

#include "base/error.h"
#include "confine/cgroup.h"
#include "os/fd.h"
#include "os/file.h"

#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <systemd/sd-bus.h>
#include <systemd/sd-daemon.h>
#include <systemd/sd-login.h>

#define SYSTEMD_TIMEOUT (10 * SECOND)
#define SYSTEMD_POLL (SECOND / 200)

static bool request_scope(const char *name, GError **error)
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
    return result >= 0 || fail(error, ERROR_FAILED, "systemd did not create a scope over D-Bus: %s",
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
    return fail_null(error, ERROR_FAILED, "systemd did not start %s", name);
}

static char *enter_scope(GError **error)
{
    g_autofree char *name = g_strdup_printf("fatia-jobs-%08x.scope", g_random_int());
    g_autofree char *scope = request_scope(name, error) ? await_scope(name, error) : NULL;
    if (!scope)
        return NULL;
    /* A cgroup that gives controllers to its children may hold no process itself. */
    g_autofree char *leaf = g_build_filename(scope, "monitors", NULL);
    if (mkdir(leaf, 0755) == 0 && cgroup_write(leaf, "cgroup.procs", "0"))
        return g_steal_pointer(&scope);
    fail_errno(error, "cannot enter %s", leaf);
    return NULL;
}

/* Creates a cgroup to test with, and returns its path. NULL with errno set. */
static char *make_test_cgroup(const char *parent)
{
    g_autofree char *path = g_strconcat(parent, "/fatia-trial-XXXXXX", NULL);
    return g_mkdtemp_full(path, 0755) ? g_steal_pointer(&path) : NULL;
}

static void try_cgroup(const char *parent, GError **error)
{
    g_autofree char *trial = make_test_cgroup(parent);
    if (!trial) {
        fail_errno(error, "cannot create a cgroup in %s", parent);
        return;
    }
    pid_t pid = cgroup_fork(trial);
    if (pid == 0)
        _exit(0);
    if (pid < 0 || waitpid(pid, NULL, 0) < 0)
        fail_errno(error, "cannot start a process in a cgroup, which needs Linux 5.7");
    rmdir(trial);
}

/* Returns a quarter of what the kernel allows in all. That is far more than a program needs, and a
 * job that forks without end leaves enough for the others. */
static int64_t max_tasks_per_job(void)
{
    g_autofree char *pids = file_read_proc("/proc/sys/kernel/pid_max");
    g_autofree char *threads = file_read_proc("/proc/sys/kernel/threads-max");
    return MIN(proc_text_value(pids, ""), proc_text_value(threads, "")) / 4;
}

static void find_cgroup_features(KernelFeatures *features)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *parent = NULL;
    if (!cgroup_mount())
        fail(&error, ERROR_FAILED, "cgroup v2 is not mounted");
    else
        parent = sd_booted() > 0 ? enter_scope(&error) : g_strdup(cgroup_mount());
    if (parent)
        try_cgroup(parent, &error);
    if (error) {
        features->cgroup_fault = g_strdup(error->message);
        return;
    }
    features->has_scope = sd_booted() > 0;
    features->limits_memory = cgroup_write(parent, "cgroup.subtree_control", "+memory");
    features->limits_cpus = cgroup_write(parent, "cgroup.subtree_control", "+cpuset");
    if (cgroup_write(parent, "cgroup.subtree_control", "+pids"))
        features->max_tasks = max_tasks_per_job();
    features->cgroup = g_steal_pointer(&parent);
}

static bool try_filter(const HostFeatures *host, GError **error)
{
    if (geteuid() != 0)
        return fail(error, ERROR_DENIED, "fatiad was not started by root");
    if (!host->features.cgroup)
        return fail(error, ERROR_FAILED, "jobs have no cgroups");
    g_autofree char *trial = make_test_cgroup(host->features.cgroup);
    if (!trial)
        return fail_errno(error, "cannot create a cgroup");
    bool works = devices_filter(&host->devices, trial, NULL, error);
    rmdir(trial);
    return works;
}

static void renew_exemptions(const HostFeatures *host, int spool)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", spool);
    g_autoptr(GDir) runs = g_dir_open(path, 0, NULL);
    for (const char *name; runs && (name = g_dir_read_name(runs));) {
        g_autofree char *cgroup = g_build_filename(path, name, SPOOL_CGROUP, NULL);
        devices_set_exemption(&host->devices, cgroup, true);
    }
}

void host_features_find(HostFeatures *host, int spool)
{
    find_cgroup_features(&host->features);
    host->features.gpus = devices_find(&host->devices);
    g_autoptr(GError) error = NULL;
    if (!try_filter(host, &error))
        host->features.filter_fault = g_strdup(error->message);
    renew_exemptions(host, spool);
}

/* Reads only /etc/passwd, since a user directory that hangs would keep every job from starting. */
static bool find_local_uid(const char *user, uid_t *uid)
{
    guint64 number = 0;
    if (g_ascii_string_to_unsigned(user, 10, 0, UINT32_MAX - 1, &number, NULL)) {
        *uid = (uid_t)number;
        return true;
    }
    FILE *file = fopen("/etc/passwd", "re");
    if (!file)
        return false;
    const struct passwd *entry = fgetpwent(file);
    while (entry && !g_str_equal(entry->pw_name, user))
        entry = fgetpwent(file);
    if (entry)
        *uid = entry->pw_uid;
    fclose(file);
    return entry != NULL;
}

static bool add_exempt_user(KernelFeatures *features, GArray *uids, const char *user)
{
    uid_t uid = 0;
    if (!find_local_uid(user, &uid))
        return false;
    g_array_append_val(uids, uid);
    if (!strv_contains(features->exempt_users, user))
        strv_add(&features->exempt_users, user);
    return true;
}

/* Returns the uids that the fence admits, and notes their names in `features`. */
static GArray *find_exempt_users(KernelFeatures *features, const Fence *fence, uid_t daemon)
{
    GArray *uids = g_array_new(FALSE, FALSE, sizeof(uid_t));
    g_array_append_vals(uids, (uid_t[]){0, daemon}, 2);
    g_clear_pointer(&features->exempt_users, g_strfreev);
    g_clear_pointer(&features->unknown_exempt_users, g_strfreev);
    /* NVIDIA's persistence daemon runs as nvidia-persistenced, or on Debian as nvpd. */
    add_exempt_user(features, uids, "nvidia-persistenced");
    add_exempt_user(features, uids, "nvpd");
    for (char **user = fence->exempt; user && *user; user++)
        if (!add_exempt_user(features, uids, *user))
            strv_add(&features->unknown_exempt_users, *user);
    return uids;
}

void host_set_fence(HostFeatures *host, const Fence *fence, uid_t daemon)
{
    KernelFeatures *features = &host->features;
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) exempt = find_exempt_users(features, fence, daemon);
    g_clear_pointer(&features->fence_fault, g_free);
    if (features->filter_fault)
        features->fence_fault = g_strdup(features->filter_fault);
    else if (!devices_fence(&host->devices, fence->gpus, exempt, &error))
        features->fence_fault = g_strdup(error->message);
}

void host_features_clear(HostFeatures *host)
{
    kernel_features_clear(&host->features);
    fd_close(&host->devices.exemptions);
    fd_close(&host->devices.no_gpus);
    fd_close(&host->devices.fence);
}
