#include "telemetry/run_stats.h"

#include "base/foreach.h"
#include "model/gpus.h"

/* A run is active if it uses more CPU time than this between two samples, or 1% of a CPU. A script
 * that only polls stays below its threshold, and one command typed in a shell is enough. */
#define ACTIVITY_OF_SCRIPT (SECOND / 25)
#define ACTIVITY_OF_SHELL (SECOND / 2000)
#define ACTIVITY_OF_GPU 0.05

/* After a shorter time, NVML's utilisation mostly describes the time before the last sample. */
#define MIN_GPU_SPAN (SECOND / 2)

/* NVML's utilisation covers up to this much of the past, so an earlier sample may show the last
 * job. */
#define UTILISATION_WINDOW SECOND

RunStats *run_stats_create(const Job *job, const Machine *node)
{
    RunStats *stats =
        NEW(RunStats, .key = job->key, .id = job->id, .start_time = job->start_time,
            .is_interactive = job->spec.kind != KIND_BATCH, .use = USE_UNKNOWN,
            .gpus = g_ptr_array_new_with_free_func((GDestroyNotify)gpu_use_destroy),
            .time_series = g_ptr_array_new_with_free_func((GDestroyNotify)time_series_destroy),
            .latest = {NAN, NAN, NAN, NAN});
    for (char **uuid = job->gpu_uuids; uuid && *uuid; uuid++) {
        int i = machine_find_gpu(node, *uuid);
        int64_t index = i < 0 ? -1 : (int64_t)node->gpus[i].index;
        g_ptr_array_add(stats->gpus, gpu_use_create(*uuid, index));
    }
    stats->activity = g_new(GpuActivity, stats->gpus->len);
    for (guint i = 0; i < stats->gpus->len; i++)
        stats->activity[i] = (GpuActivity){GPU_SAMPLE_UNKNOWN, NAN, -1};
    return stats;
}

void run_stats_destroy(RunStats *stats)
{
    g_ptr_array_unref(stats->gpus);
    g_ptr_array_unref(stats->time_series);
    g_free(stats->activity);
    g_free(stats);
}

void run_stats_resume(RunStats *stats, Duration elapsed)
{
    const ResourceUse *use = &stats->use;
    stats->last_active = elapsed;
    if (isnan(use->seconds))
        return;
    stats->sample = (Sample){.elapsed = llround(use->seconds * SECOND),
                             .cpu_time = llround(use->cpu_seconds * SECOND),
                             .read = llround(fmax(use->read, 0)),
                             .written = llround(fmax(use->written, 0))};
}

static void add_value(RunStats *stats, Measure measure, guint gpu, Duration from, Duration until,
                      double value)
{
    if (isnan(value))
        return;
    TimeSeries *series = time_series_find(stats->time_series, measure, gpu);
    if (!series)
        g_ptr_array_add(stats->time_series,
                        series = time_series_create(measure, gpu, SECOND, NULL));
    time_series_add(series, from, until, value);
}

static double rate_of(int64_t count, int64_t before, Duration span)
{
    return count == UNCOUNTED ? NAN : (double)MAX(count - before, 0) / seconds_of(span);
}

void run_stats_add_sample(RunStats *stats, const Sample *sample)
{
    const Sample *last = &stats->sample;
    Duration span = sample->elapsed - last->elapsed;
    if (span <= 0)
        return;
    double *latest = stats->latest;
    latest[MEASURE_CPUS] = rate_of(sample->cpu_time, last->cpu_time, span) / SECOND;
    latest[MEASURE_MEMORY] = (double)sample->memory;
    latest[MEASURE_READ] = rate_of(sample->read, last->read, span);
    latest[MEASURE_WRITTEN] = rate_of(sample->written, last->written, span);
    /* Unlike a counter, memory says nothing about a period without samples. */
    Duration unsampled = last->monitor ? 0 : stats->last_active;
    for (Measure measure = 0; measure < MEASURE_GPU_UTILISATION; measure++)
        add_value(stats, measure, 0, MAX(last->elapsed, measure == MEASURE_MEMORY ? unsampled : 0),
                  sample->elapsed, latest[measure]);

    Duration min_cpu_time =
        stats->is_interactive ? ACTIVITY_OF_SHELL : MIN(span / 100, ACTIVITY_OF_SCRIPT);
    if (sample->cpu_time - last->cpu_time > min_cpu_time || latest[MEASURE_READ] > 0 ||
        latest[MEASURE_WRITTEN] > 0)
        stats->last_active = sample->elapsed;
    stats->sample = *sample;
    use_add_sample(&stats->use, sample);
}

/* Adds up the use of the GPUs of a run that has lasted for `elapsed`. */
static void use_add_gpus(ResourceUse *use, const GPtrArray *gpus, Duration elapsed)
{
    use->gpu_seconds = use->gpu_busy_seconds = 0;
    use->gpu_memory = NAN;
    use->joules = gpus->len ? 0 : NAN;
    FOR_EACH(const GpuUse, gpu, gpus) {
        use->gpu_seconds += gpu->seconds;
        use->gpu_busy_seconds += gpu->busy_seconds;
        use->gpu_memory = fmax(use->gpu_memory, gpu->peak_memory);
        use->joules += gpu_use_joules(gpu, elapsed);
    }
    if (use->gpu_seconds == 0)
        use->gpu_seconds = use->gpu_busy_seconds = NAN;
}

/* Takes the value of the energy counter at the time `elapsed` of the run. */
static void gpu_use_meter(GpuUse *gpu, double counter, Duration elapsed)
{
    if (isnan(counter))
        return;
    if (counter >= gpu->counter) { /* not so for the first, or after the driver was reloaded */
        gpu->joules += counter - gpu->counter;
        gpu->metered_seconds += seconds_of(elapsed) - gpu->counted_at;
    }
    gpu->counter = counter;
    gpu->counted_at = seconds_of(elapsed);
}

static void update_idle_time(RunStats *stats, GpuActivity *activity, Duration elapsed, double below)
{
    double utilisation = activity->sample.utilisation;
    activity->idle_busy_seconds += utilisation * seconds_of(elapsed - activity->seen_at);
    if (isnan(utilisation) || utilisation >= ACTIVITY_OF_GPU)
        stats->last_active = MAX(stats->last_active, elapsed);
    if (isnan(utilisation) ||
        activity->idle_busy_seconds >= below * seconds_of(elapsed - activity->idle_since)) {
        activity->idle_since = elapsed;
        activity->idle_busy_seconds = 0;
    }
}

void run_stats_add_gpu_sample(RunStats *stats, guint gpu, const GpuSample *sample, Duration elapsed,
                              double idle_below)
{
    GpuUse *use = stats->gpus->pdata[gpu];
    GpuActivity *activity = &stats->activity[gpu];
    Duration from = activity->seen_at;
    Duration until = stats->ended_at ? stats->ended_at : elapsed;
    if (from >= 0 && until - from < MIN_GPU_SPAN && !stats->ended_at)
        return;
    GpuUse before = *use;
    double counter = sample->joules;
    /* The energy that the GPU used after the end does not belong to the run. */
    if (elapsed > until && counter >= use->counter)
        counter -= (counter - use->counter) * seconds_of(elapsed - until) /
                   (seconds_of(elapsed) - use->counted_at);
    gpu_use_meter(use, counter, until);
    activity->watts =
        (use->joules - before.joules) / (use->metered_seconds - before.metered_seconds);

    if (from < 0) {
        activity->idle_since = until;
    } else if (until > from) {
        /* After the end the GPU is idle, so the run's last sample stands for the remaining time. */
        if (!stats->ended_at)
            activity->sample = *sample;
        else if (use->seconds == 0 && elapsed - from <= 4 * MIN_GPU_SPAN)
            activity->sample.utilisation = sample->utilisation;
        if (until < UTILISATION_WINDOW)
            activity->sample.utilisation = NAN;
        const GpuSample *seen = &activity->sample;
        if (!isnan(seen->utilisation)) {
            use->seconds += seconds_of(until - from);
            use->busy_seconds += seconds_of(until - from) * seen->utilisation;
        }
        use->peak_memory = fmax(use->peak_memory, seen->memory);
        add_value(stats, MEASURE_GPU_UTILISATION, gpu, from, until, seen->utilisation);
        add_value(stats, MEASURE_GPU_MEMORY, gpu, from, until, seen->memory);
        add_value(stats, MEASURE_GPU_WATTS, gpu, from, until, activity->watts);
        update_idle_time(stats, activity, until, idle_below);
    }
    activity->seen_at = until;
    use_add_gpus(&stats->use, stats->gpus, until);
}

void run_stats_end(RunStats *stats, const Sample *totals, Duration elapsed)
{
    stats->ended_at = MAX(elapsed, 1);
    if (totals) {
        run_stats_add_sample(stats, totals);
    } else {
        stats->use = USE_UNKNOWN;
        stats->use.seconds = seconds_of(elapsed);
    }
    use_add_gpus(&stats->use, stats->gpus, elapsed);
}

int run_stats_find_gpu(const RunStats *stats, const char *uuid)
{
    FOR_EACH(const GpuUse, gpu, stats->gpus)
        if (g_str_equal(gpu->uuid, uuid))
            return (int)gpu_index;
    return -1;
}

Duration run_stats_quiet_time(const RunStats *stats)
{
    Duration known_until = stats->sample.elapsed;
    for (guint i = 0; i < stats->gpus->len; i++)
        known_until = MIN(known_until, stats->activity[i].seen_at);
    return MAX(known_until - stats->last_active, 0);
}
