#include "daemon/tracker/foreign_processes.h"

#include "base/size.h"
#include "daemon/auth/directory.h"
#include "os/file.h"
#include "os/process_tree.h"

#include <errno.h>
#include <signal.h>

/* A graphics process that holds less than this is a desktop, and raises no alert. */
#define DESKTOP_MEMORY ((double)GIB)

enum { MAX_PROCESS_DEPTH = 256 };

static void foreign_process_destroy(void *item)
{
    ForeignProcess *foreign = item;
    g_free(foreign->user);
    g_free(foreign->name);
    g_free(foreign);
}

/* Whether the process is in no job: its ancestors reach the top without a monitor among them. It is
 * false for a process that has gone or is hidden. */
static bool is_outside(GHashTable *monitors, pid_t pid)
{
    for (int depth = 0;
         depth < MAX_PROCESS_DEPTH && !g_hash_table_contains(monitors, GINT_TO_POINTER(pid));
         depth++) {
        g_autofree char *status = process_read(pid, "status");
        if (!status)
            return false;
        if ((pid = (pid_t)proc_text_value(status, "PPid:")) <= 0)
            return true;
    }
    return false;
}

/* Returns the set of the jobs' monitors, or NULL while one of them is not known yet. */
static GHashTable *find_monitors(const Tracker *tracker)
{
    g_autoptr(GHashTable) monitors = g_hash_table_new(NULL, NULL);
    FOR_EACH_VALUE(const TrackedRun, run, tracker->runs) {
        if ((run->is_adopted || run->stats->gpus->len > 0) && !run->stats->ended_at &&
            !run->stats->sample.monitor)
            return NULL;
        g_hash_table_add(monitors, GSIZE_TO_POINTER(run->stats->sample.monitor));
    }
    return g_steal_pointer(&monitors);
}

/* Fills the GPU's list of foreign processes, and returns the memory that they hold. */
static double list_foreign_processes(const Tracker *tracker, const AlertContext *alerts,
                                     const GpuResult *result, GHashTable *monitors)
{
    GPtrArray *foreign_processes = tracker->gpus[result->index].state.foreign_processes;
    double memory = 0;
    FOR_EACH_ELEMENT(const GpuProcess, process, result->info.processes) {
        pid_t pid = process->pid;
        uid_t uid = process_value(pid, "status", "Uid:");
        g_autofree char *name = is_outside(monitors, pid) ? process_read(pid, "comm") : NULL;
        if (!name)
            continue;
        memory += MAX(process->memory, 1);
        char *user = directory_label_uid(tracker->daemon->directory, uid);
        if (!user)
            continue;
        ForeignProcess foreign = {pid, user, g_strdup(g_strchomp(name))};
        g_ptr_array_add(foreign_processes, g_memdup2(&foreign, sizeof foreign));
        if (!process->is_graphics || process->memory >= DESKTOP_MEMORY)
            alert_foreign_process(alerts, result->gpu, &foreign);
    }
    return memory;
}

static bool had_job(const Tracker *tracker, const GpuResult *result)
{
    FOR_EACH_VALUE(const TrackedRun, run, tracker->runs)
        if (run_stats_find_gpu(run->stats, result->gpu->uuid) >= 0 &&
            (!run->stats->ended_at || result->asked < run->owed_since))
            return true;
    return false;
}

/* The driver may list a process for a moment after it has ended. Signal 0 sends nothing, and sees
 * processes that /proc hides. */
static bool has_live_process(const GArray *processes)
{
    FOR_EACH_ELEMENT(const GpuProcess, process, processes)
        if (process->pid > 0 && (kill(process->pid, 0) == 0 || errno == EPERM))
            return true;
    return false;
}

void foreign_processes_update(Tracker *tracker, const AlertContext *alerts, const GpuResult *result)
{
    const GpuInfo *info = &result->info;
    TrackedGpu *tracked = &tracker->gpus[result->index];
    g_clear_pointer(&tracked->state.foreign_processes, g_ptr_array_unref);
    tracked->state.foreign_processes = g_ptr_array_new_with_free_func(foreign_process_destroy);
    if (info->status != GPU_INFO_OK)
        return;
    g_autoptr(GHashTable) monitors = find_monitors(tracker);
    bool is_free = !had_job(tracker, result);
    if (monitors)
        tracked->outside_use = list_foreign_processes(tracker, alerts, result, monitors);

    /* All that is in use on a GPU without a job is outside use, whoever's it is. */
    if (!has_live_process(info->processes))
        tracked->outside_use = 0;
    else if (is_free && !isnan(info->sample.memory))
        tracked->outside_use = MAX(info->sample.memory, 1);
}
