#include "confine/host.h"

#include "base/error.h"
#include "confine/cgroup_root.h"
#include "os/fd.h"

#include <pwd.h>
#include <stdio.h>

static bool try_filter(const HostFeatures *host, GError **error)
{
    if (geteuid() != 0)
        return fail(error, ERROR_DENIED, "fatiad was not started by root");
    if (!host->features.cgroup)
        return fail(error, ERROR_FAILED, "jobs have no cgroups");
    g_autofree char *trial = cgroup_root_make_child(host->features.cgroup, "fatia-trial");
    if (!trial)
        return fail_errno(error, "cannot create a cgroup");
    bool works = devices_filter(&host->devices, trial, NULL, error);
    rmdir(trial);
    return works;
}

static void renew_passes(const HostFeatures *host, int spool)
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
    cgroup_root_find(&host->features);
    host->features.gpus = devices_find(&host->devices);
    g_autoptr(GError) error = NULL;
    if (!try_filter(host, &error))
        host->features.filter_fault = g_strdup(error->message);
    renew_passes(host, spool);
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

/* Returns their uids, and notes their names in `features`. */
static GArray *find_exempt_users(KernelFeatures *features, const Fence *fence, uid_t daemon)
{
    GArray *uids = g_array_new(FALSE, FALSE, sizeof(uid_t));
    g_array_append_vals(uids, (uid_t[]){0, daemon}, 2);
    g_clear_pointer(&features->exempt_users, g_strfreev);
    g_clear_pointer(&features->unknown_exempt_users, g_strfreev);
    /* NVIDIA's persistence daemon runs as the first, and in Debian's packages as the second. */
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
