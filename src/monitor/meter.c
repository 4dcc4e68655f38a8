#include "monitor/meter.h"

#include "base/size.h"
#include "confine/cgroup.h"
#include "model/step.h"
#include "os/file.h"
#include "os/process_tree.h"

#include <time.h>
#include <unistd.h>

/* Intervals are powers of two apart, so that monitors can wake together. At the longest, a hundred
 * jobs take well under 1% of a core. */
#define MIN_INTERVAL (SECOND / 4)
#define MAX_INTERVAL (4 * SECOND)

#define NEGLIGIBLE_MEMORY (16 * MIB)

typedef struct {
    Duration cpu_time;
    int64_t resident, largest, mapped, read, written;
} ProcessTotals;

/* Returns the use of the processes that the monitor has collected. */
static Step read_collected(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    Step collected = {0};
    step_add_use(&collected, &usage);
    return collected;
}

static int64_t read_cpu_time(const Meter *meter, const Sandbox *sandbox)
{
    if (sandbox->cgroup)
        return cgroup_value(sandbox->cgroup, "cpu.stat", "usage_usec ");
    int64_t cpu_time = 0;
    for (guint i = 0; meter->pids && i < meter->pids->len; i++) {
        clockid_t clock = 0;
        struct timespec used = {0};
        if (clock_getcpuclockid(g_array_index(meter->pids, pid_t, i), &clock) == 0)
            clock_gettime(clock, &used);
        cpu_time += used.tv_sec * SECOND + used.tv_nsec / 1000;
    }
    return cpu_time;
}

static int64_t pss_of(pid_t pid)
{
    g_autofree char *text = process_read(pid, "smaps_rollup");
    return 1024 * (proc_text_value(text, "Pss_Anon:") + proc_text_value(text, "Pss_Shmem:"));
}

/* A process's counters include those of the children that it has collected. */
static void add_process(ProcessTotals *totals, const Sandbox *sandbox, pid_t pid)
{
    g_autofree char *traffic = process_read(pid, "io");
    totals->read += proc_text_value(traffic, "read_bytes:");
    totals->written += proc_text_value(traffic, "write_bytes:");
    if (!sandbox->cgroup)
        totals->cpu_time += process_cpu_time(pid);
    g_autofree char *status = process_read(pid, "status");
    int64_t resident =
        1024 * (proc_text_value(status, "RssAnon:") + proc_text_value(status, "RssShmem:"));
    totals->mapped = MAX(totals->mapped, 1024 * proc_text_value(status, "RssFile:"));
    totals->resident += resident;
    totals->largest = MAX(totals->largest, resident);
}

/* Pages of files are left out, since the kernel would reclaim them rather than kill. `totals`
 * counts a page once for each worker that shares it. */
static int64_t find_memory(Meter *meter, const Sandbox *sandbox, const ProcessTotals *totals)
{
    if (sandbox->host->features.limits_memory) {
        g_autofree char *text = cgroup_read(sandbox->cgroup, "memory.stat");
        return proc_text_value(text, "anon ") + proc_text_value(text, "shmem ");
    }
    int64_t resident = totals->resident;
    if (resident <= sandbox->memory && resident - totals->largest < NEGLIGIBLE_MEMORY)
        return resident;
    if (resident > sandbox->memory || ABS(resident - meter->last_resident) > resident / 16) {
        meter->last_resident = resident;
        meter->last_pss = 0;
        for (guint i = 0; i < meter->pids->len; i++)
            meter->last_pss += pss_of(g_array_index(meter->pids, pid_t, i));
    }
    return (int64_t)((double)meter->last_pss * (double)resident / (double)meter->last_resident);
}

/* A process that ends between two reads is missed once, so no counter may fall. */
static void update_counters(Meter *meter, const Sandbox *sandbox, const ProcessTotals *living)
{
    Sample *sample = &meter->sample;
    Step collected = read_collected();
    Duration cpu_time = collected.user_time + collected.system_time + living->cpu_time;
    sample->cpu_time = MAX(sample->cpu_time, sandbox->cgroup ? meter->cpu_clock : cpu_time);
    sample->read = MAX(sample->read, collected.read + living->read);
    sample->written = MAX(sample->written, collected.written + living->written);
    if (!collected.has_io)
        sample->read = sample->written = UNCOUNTED;
    meter->max_mapped = MAX(meter->max_mapped, living->mapped);
    int64_t largest = MIN(collected.peak_memory - meter->max_mapped, sandbox->memory);
    sample->peak_memory = MAX(sample->peak_memory, MAX(sample->memory, largest));
}

bool meter_sample(Meter *meter, const Sandbox *sandbox, Duration elapsed)
{
    Sample *sample = &meter->sample;
    int64_t cpu_time = read_cpu_time(meter, sandbox);
    sample->elapsed = elapsed;
    sample->monitor = getpid();
    meter->is_asleep = cpu_time && cpu_time == meter->cpu_clock;
    if (meter->is_asleep)
        return sample->memory <= sandbox->memory;

    g_clear_pointer(&meter->pids, g_array_unref);
    meter->pids = sandbox_processes(sandbox);
    meter->cpu_clock = cpu_time;
    sandbox_pin(sandbox, meter->pids);
    ProcessTotals totals = {0};
    for (guint i = 0; i < meter->pids->len; i++)
        add_process(&totals, sandbox, g_array_index(meter->pids, pid_t, i));

    int64_t memory = find_memory(meter, sandbox, &totals);
    if (memory - sample->memory > MAX((sandbox->memory - memory) / 8, NEGLIGIBLE_MEMORY))
        meter->grew_at = elapsed;
    sample->memory = memory;
    update_counters(meter, sandbox, &totals);
    return sandbox->host->features.limits_memory || memory <= sandbox->memory;
}

Duration meter_sample_interval(const Meter *meter)
{
    Duration stable_for = meter->sample.elapsed - meter->grew_at;
    Duration interval = MIN_INTERVAL;
    while (interval < MAX_INTERVAL && interval * (meter->is_asleep ? 2 : 4) <= stable_for)
        interval *= 2;
    return interval;
}

Sample meter_finish(Meter *meter, const Sandbox *sandbox, Duration elapsed)
{
    Sample *sample = &meter->sample;
    g_clear_pointer(&meter->pids, g_array_unref);
    meter->cpu_clock = read_cpu_time(meter, sandbox);
    sample->elapsed = elapsed;
    update_counters(meter, sandbox, &(ProcessTotals){0});
    if (sandbox->host->features.limits_memory && sample->read != UNCOUNTED) {
        int64_t peak = cgroup_value(sandbox->cgroup, "memory.peak", "");
        sample->peak_memory = MAX(sample->peak_memory, peak - sample->read - sample->written);
    }
    return *sample;
}
