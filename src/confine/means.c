#include "confine/means.h"

#include "base/error.h"
#include "base/fd.h"
#include "confine/home.h"

static bool try_filter(const Means *means, GError **error)
{
    if (geteuid() != 0)
        return fail(error, ERROR_DENIED, "fatiad was not started by root");
    if (!means->abilities.cgroup)
        return fail(error, ERROR_FAILED, "jobs have no cgroups");
    g_autofree char *trial = home_make_cgroup(means->abilities.cgroup, "fatia-trial");
    if (!trial)
        return fail_errno(error, "cannot create a cgroup");
    bool works = devices_filter(&means->devices, trial, NULL, error);
    rmdir(trial);
    return works;
}

static void renew_passes(const Means *means, int spool)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", spool);
    g_autoptr(GDir) runs = g_dir_open(path, 0, NULL);
    for (const char *name; runs && (name = g_dir_read_name(runs));) {
        g_autofree char *cgroup = g_build_filename(path, name, SPOOL_CGROUP, NULL);
        devices_set_pass(&means->devices, cgroup, true);
    }
}

void means_find(Means *means, int spool)
{
    home_find(&means->abilities);
    means->abilities.gpus = devices_find(&means->devices);
    g_autoptr(GError) error = NULL;
    if (!try_filter(means, &error))
        means->abilities.filter_fault = g_strdup(error->message);
    renew_passes(means, spool);
}

void means_set_fence(Means *means, const Fence *fence, uid_t daemon)
{
    Abilities *abilities = &means->abilities;
    g_autoptr(GError) error = NULL;
    g_clear_pointer(&abilities->fence_fault, g_free);
    if (abilities->filter_fault)
        abilities->fence_fault = g_strdup(abilities->filter_fault);
    else if (!devices_fence(&means->devices, fence->gpus, daemon, &error))
        abilities->fence_fault = g_strdup(error->message);
}

void means_clear(Means *means)
{
    abilities_clear(&means->abilities);
    fd_close(&means->devices.passes);
    fd_close(&means->devices.no_gpus);
    fd_close(&means->devices.fence);
}
