#include "monitor/meter.h"

#include "base/size.h"
#include "confine/cgroup.h"
#include "model/step.h"
#include "os/file.h"
#include "os/process_tree.h"

#include <time.h>
#include <unistd.h>

/* Powers of two apart, so that monitors can wake together. At the longest, a hundred jobs take
 * well under 1% of a core. */
#define MIN_DELAY (SECOND / 4)
#define MAX_DELAY (4 * SECOND)

#define SLIGHT_MEMORY (16 * MIB)

typedef struct {
    Duration cpu_time;
    int64_t resident, largest, mapped, read, written;
} ProcessTotals;

/* What the processes that the monitor has collected used. */
static Step read_collected(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    Step collected = {0};
    step_add_use(&collected, &usage);
    return collected;
}

static int64_t read_pulse(const Meter *meter, const Sandbox *sandbox)
{
    if (sandbox->cgroup)
        return cgroup_value(sandbox->cgroup, "cpu.stat", "usage_usec ");
    int64_t pulse = 0;
    for (guint i = 0; meter->pids && i < meter->pids->len; i++) {
        clockid_t clock = 0;
        struct timespec used = {0};
        if (clock_getcpuclockid(g_array_index(meter->pids, pid_t, i), &clock) == 0)
            clock_gettime(clock, &used);
        pulse += used.tv_sec * SECOND + used.tv_nsec / 1000;
    }
    return pulse;
}

static int64_t divided_memory_of(pid_t pid)
{
    g_autofree char *text = process_read(pid, "smaps_rollup");
    return 1024 * (proc_text_value(text, "Pss_Anon:") + proc_text_value(text, "Pss_Shmem:"));
}

/* A process's counters include those of the children that it has collected. */
static void add_process(ProcessTotals *tally, const Sandbox *sandbox, pid_t pid)
{
    g_autofree char *traffic = process_read(pid, "io");
    tally->read += proc_text_value(traffic, "read_bytes:");
    tally->written += proc_text_value(traffic, "write_bytes:");
    if (!sandbox->cgroup)
        tally->cpu_time += process_cpu_time(pid);
    g_autofree char *status = process_read(pid, "status");
    int64_t resident =
        1024 * (proc_text_value(status, "RssAnon:") + proc_text_value(status, "RssShmem:"));
    tally->mapped = MAX(tally->mapped, 1024 * proc_text_value(status, "RssFile:"));
    tally->resident += resident;
    tally->largest = MAX(tally->largest, resident);
}

/* Pages of files are left out, since the kernel would reclaim them rather than kill. The tally
 * counts a page once for each worker that shares it. */
static int64_t find_memory(Meter *meter, const Sandbox *sandbox, const ProcessTotals *tally)
{
    if (sandbox->host->features.limits_memory) {
        g_autofree char *text = cgroup_read(sandbox->cgroup, "memory.stat");
        return proc_text_value(text, "anon ") + proc_text_value(text, "shmem ");
    }
    int64_t resident = tally->resident;
    if (resident <= sandbox->memory && resident - tally->largest < SLIGHT_MEMORY)
        return resident;
    if (resident > sandbox->memory || ABS(resident - meter->resident_then) > resident / 16) {
        meter->resident_then = resident;
        meter->divided_then = 0;
        for (guint i = 0; i < meter->pids->len; i++)
            meter->divided_then += divided_memory_of(g_array_index(meter->pids, pid_t, i));
    }
    return (int64_t)((double)meter->divided_then * (double)resident / (double)meter->resident_then);
}

/* A process that ends between two reads is missed for once, so no counter may fall. */
static void count(Meter *meter, const Sandbox *sandbox, const ProcessTotals *living)
{
    Sample *sample = &meter->sample;
    Step collected = read_collected();
    Duration cpu_time = collected.user_time + collected.system_time + living->cpu_time;
    sample->cpu_time = MAX(sample->cpu_time, sandbox->cgroup ? meter->pulse : cpu_time);
    sample->read =
        collected.has_traffic ? MAX(sample->read, collected.read + living->read) : UNCOUNTED;
    sample->written = collected.has_traffic
                          ? MAX(sample->written, collected.written + living->written)
                          : UNCOUNTED;
    meter->most_mapped = MAX(meter->most_mapped, living->mapped);
    int64_t largest = MIN(collected.peak_memory - meter->most_mapped, sandbox->memory);
    sample->peak_memory = MAX(sample->peak_memory, MAX(sample->memory, largest));
}

bool meter_sample(Meter *meter, const Sandbox *sandbox, Duration elapsed)
{
    Sample *sample = &meter->sample;
    int64_t pulse = read_pulse(meter, sandbox);
    sample->elapsed = elapsed;
    sample->monitor = getpid();
    meter->is_asleep = pulse && pulse == meter->pulse;
    if (meter->is_asleep)
        return sample->memory <= sandbox->memory;

    g_clear_pointer(&meter->pids, g_array_unref);
    meter->pids = sandbox_processes(sandbox);
    meter->pulse = pulse;
    sandbox_pin(sandbox, meter->pids);
    ProcessTotals tally = {0};
    for (guint i = 0; i < meter->pids->len; i++)
        add_process(&tally, sandbox, g_array_index(meter->pids, pid_t, i));

    int64_t memory = find_memory(meter, sandbox, &tally);
    if (memory - sample->memory > MAX((sandbox->memory - memory) / 8, SLIGHT_MEMORY))
        meter->unsettled_at = elapsed;
    sample->memory = memory;
    count(meter, sandbox, &tally);
    return sandbox->host->features.limits_memory || memory <= sandbox->memory;
}

Duration meter_sample_interval(const Meter *meter)
{
    Duration calm = meter->sample.elapsed - meter->unsettled_at;
    Duration rest = MIN_DELAY;
    while (rest < MAX_DELAY && rest * (meter->is_asleep ? 2 : 4) <= calm)
        rest *= 2;
    return rest;
}

Sample meter_finish(Meter *meter, const Sandbox *sandbox, Duration elapsed)
{
    Sample *sample = &meter->sample;
    g_clear_pointer(&meter->pids, g_array_unref);
    meter->pulse = read_pulse(meter, sandbox);
    sample->elapsed = elapsed;
    count(meter, sandbox, &(ProcessTotals){0});
    if (sandbox->host->features.limits_memory && sample->read != UNCOUNTED) {
        int64_t peak = cgroup_value(sandbox->cgroup, "memory.peak", "");
        sample->peak_memory = MAX(sample->peak_memory, peak - sample->read - sample->written);
    }
    return *sample;
}
