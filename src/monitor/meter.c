#include "monitor/meter.h"

#include "base/file.h"
#include "base/process_tree.h"
#include "base/size.h"
#include "confine/cgroup.h"
#include "model/step.h"

#include <time.h>
#include <unistd.h>

/* Powers of two apart, so that monitors can wake together. At the longest, a hundred jobs take
 * well under 1% of a core. */
#define SHORTEST_REST (SECOND / 4)
#define LONGEST_REST (4 * SECOND)

#define SLIGHT_MEMORY (16 * MIB)

typedef struct {
    Duration cpu_time;
    int64_t resident, largest, mapped, read, written;
} Tally;

/* What the processes that the monitor has collected used. */
static Step read_collected(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    Step collected = {0};
    step_add_use(&collected, &usage);
    return collected;
}

static int64_t read_pulse(const Meter *meter, const Cell *cell)
{
    if (cell->cgroup)
        return cgroup_figure(cell->cgroup, "cpu.stat", "usage_usec ");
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
    return 1024 * (text_figure(text, "Pss_Anon:") + text_figure(text, "Pss_Shmem:"));
}

/* A process's counters include those of the children that it has collected. */
static void add_process(Tally *tally, const Cell *cell, pid_t pid)
{
    g_autofree char *traffic = process_read(pid, "io");
    tally->read += text_figure(traffic, "read_bytes:");
    tally->written += text_figure(traffic, "write_bytes:");
    if (!cell->cgroup)
        tally->cpu_time += process_cpu_time(pid);
    g_autofree char *status = process_read(pid, "status");
    int64_t resident = 1024 * (text_figure(status, "RssAnon:") + text_figure(status, "RssShmem:"));
    tally->mapped = MAX(tally->mapped, 1024 * text_figure(status, "RssFile:"));
    tally->resident += resident;
    tally->largest = MAX(tally->largest, resident);
}

/* Pages of files are left out, since the kernel would reclaim them rather than kill. The tally
 * counts a page once for each worker that shares it. */
static int64_t find_memory(Meter *meter, const Cell *cell, const Tally *tally)
{
    if (cell->means->abilities.limits_memory) {
        g_autofree char *text = cgroup_read(cell->cgroup, "memory.stat");
        return text_figure(text, "anon ") + text_figure(text, "shmem ");
    }
    int64_t resident = tally->resident;
    if (resident <= cell->memory && resident - tally->largest < SLIGHT_MEMORY)
        return resident;
    if (resident > cell->memory || ABS(resident - meter->resident_then) > resident / 16) {
        meter->resident_then = resident;
        meter->divided_then = 0;
        for (guint i = 0; i < meter->pids->len; i++)
            meter->divided_then += divided_memory_of(g_array_index(meter->pids, pid_t, i));
    }
    return (int64_t)((double)meter->divided_then * (double)resident / (double)meter->resident_then);
}

/* A process that ends between two reads is missed for once, so no counter may fall. */
static void count(Meter *meter, const Cell *cell, const Tally *living)
{
    Reading *reading = &meter->reading;
    Step collected = read_collected();
    Duration cpu_time = collected.user_time + collected.system_time + living->cpu_time;
    reading->cpu_time = MAX(reading->cpu_time, cell->cgroup ? meter->pulse : cpu_time);
    reading->read =
        collected.has_traffic ? MAX(reading->read, collected.read + living->read) : UNCOUNTED;
    reading->written = collected.has_traffic
                           ? MAX(reading->written, collected.written + living->written)
                           : UNCOUNTED;
    meter->most_mapped = MAX(meter->most_mapped, living->mapped);
    int64_t largest = MIN(collected.peak_memory - meter->most_mapped, cell->memory);
    reading->peak_memory = MAX(reading->peak_memory, MAX(reading->memory, largest));
}

bool meter_look(Meter *meter, const Cell *cell, Duration elapsed)
{
    Reading *reading = &meter->reading;
    int64_t pulse = read_pulse(meter, cell);
    reading->elapsed = elapsed;
    reading->monitor = getpid();
    meter->is_asleep = pulse && pulse == meter->pulse;
    if (meter->is_asleep)
        return reading->memory <= cell->memory;

    g_clear_pointer(&meter->pids, g_array_unref);
    meter->pids = cell_processes(cell);
    meter->pulse = pulse;
    cell_pin(cell, meter->pids);
    Tally tally = {0};
    for (guint i = 0; i < meter->pids->len; i++)
        add_process(&tally, cell, g_array_index(meter->pids, pid_t, i));

    int64_t memory = find_memory(meter, cell, &tally);
    if (memory - reading->memory > MAX((cell->memory - memory) / 8, SLIGHT_MEMORY))
        meter->unsettled_at = elapsed;
    reading->memory = memory;
    count(meter, cell, &tally);
    return cell->means->abilities.limits_memory || memory <= cell->memory;
}

Duration meter_rest(const Meter *meter)
{
    Duration calm = meter->reading.elapsed - meter->unsettled_at;
    Duration rest = SHORTEST_REST;
    while (rest < LONGEST_REST && rest * (meter->is_asleep ? 2 : 4) <= calm)
        rest *= 2;
    return rest;
}

Reading meter_finish(Meter *meter, const Cell *cell, Duration elapsed)
{
    Reading *reading = &meter->reading;
    g_clear_pointer(&meter->pids, g_array_unref);
    meter->pulse = read_pulse(meter, cell);
    reading->elapsed = elapsed;
    count(meter, cell, &(Tally){0});
    if (cell->means->abilities.limits_memory && reading->read != UNCOUNTED) {
        int64_t peak = cgroup_figure(cell->cgroup, "memory.peak", "");
        reading->peak_memory = MAX(reading->peak_memory, peak - reading->read - reading->written);
    }
    return *reading;
}
