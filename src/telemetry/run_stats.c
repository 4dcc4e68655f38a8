#include "telemetry/run_stats.h"

#include "base/foreach.h"

/* More CPU time than this between two readings is work, as is 1% of a CPU. A script that polls
 * takes less than the first, and one command typed at a prompt more than the second. */
#define ACTIVITY_OF_SCRIPT (SECOND / 25)
#define ACTIVITY_OF_SHELL (SECOND / 2000)
#define ACTIVITY_OF_GPU 0.05

/* Sooner than this, NVML's utilisation is mostly of the time before the last reading. */
#define MIN_GPU_SPAN (SECOND / 2)

static int64_t index_on(const Machine *node, const char *uuid)
{
    for (int i = 0; i < node->size.gpus; i++)
        if (g_str_equal(node->gpus[i].uuid, uuid))
            return node->gpus[i].index;
    return -1;
}

RunStats *run_stats_create(const Job *job, const Machine *node)
{
    RunStats *stats = g_new(RunStats, 1);
    *stats = (RunStats){
        .key = job->key,
        .id = job->id,
        .start_time = job->start_time,
        .is_interactive = job->spec.kind != KIND_BATCH,
        .use = USE_UNKNOWN,
        .gpus = g_ptr_array_new_with_free_func((GDestroyNotify)gpu_use_destroy),
        .time_series = g_ptr_array_new_with_free_func((GDestroyNotify)time_series_destroy),
        .latest = {NAN, NAN, NAN, NAN},
    };
    for (char **uuid = job->gpu_uuids; uuid && *uuid; uuid++)
        g_ptr_array_add(stats->gpus, gpu_use_create(*uuid, index_on(node, *uuid)));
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

static void record(RunStats *stats, Measure measure, guint gpu, Duration from, Duration until,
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
    /* Unlike a counter, memory says nothing of a time in which nobody watched. */
    Duration unwatched = last->monitor ? 0 : stats->last_active;
    for (Measure measure = 0; measure < MEASURE_GPU_UTILISATION; measure++)
        record(stats, measure, 0, MAX(last->elapsed, measure == MEASURE_MEMORY ? unwatched : 0),
               sample->elapsed, latest[measure]);

    Duration stir = stats->is_interactive ? ACTIVITY_OF_SHELL : MIN(span / 100, ACTIVITY_OF_SCRIPT);
    if (sample->cpu_time - last->cpu_time > stir || latest[MEASURE_READ] > 0 ||
        latest[MEASURE_WRITTEN] > 0)
        stats->last_active = sample->elapsed;
    stats->sample = *sample;
    use_add_sample(&stats->use, sample);
}

static void follow_idleness(RunStats *stats, GpuActivity *pulse, Duration elapsed, double below)
{
    double utilisation = pulse->sample.utilisation;
    pulse->idle_busy_seconds += utilisation * seconds_of(elapsed - pulse->seen_at);
    if (isnan(utilisation) || utilisation >= ACTIVITY_OF_GPU)
        stats->last_active = MAX(stats->last_active, elapsed);
    if (isnan(utilisation) ||
        pulse->idle_busy_seconds >= below * seconds_of(elapsed - pulse->idle_since)) {
        pulse->idle_since = elapsed;
        pulse->idle_busy_seconds = 0;
    }
}

void run_stats_add_gpu_sample(RunStats *stats, guint gpu, const GpuSample *sample, Duration elapsed,
                              double idle_below)
{
    GpuUse *use = stats->gpus->pdata[gpu];
    GpuActivity *pulse = &stats->activity[gpu];
    Duration from = pulse->seen_at;
    Duration until = stats->ended_at ? stats->ended_at : elapsed;
    if (from >= 0 && until - from < MIN_GPU_SPAN && !stats->ended_at)
        return;
    GpuUse before = *use;
    double counter = sample->joules;
    if (elapsed > until &&
        counter >= use->counter) /* what it drew after the end is not the run's */
        counter -= (counter - use->counter) * seconds_of(elapsed - until) /
                   (seconds_of(elapsed) - use->counted_at);
    gpu_use_meter(use, counter, until);
    pulse->watts = (use->joules - before.joules) / (use->metered_seconds - before.metered_seconds);

    if (from < 0) {
        pulse->idle_since = until;
    } else if (until > from) {
        /* After the end the GPU is at rest, so the run's last reading stands for what is left. */
        if (!stats->ended_at)
            pulse->sample = *sample;
        else if (use->seconds == 0 && elapsed - from <= 4 * MIN_GPU_SPAN)
            pulse->sample.utilisation = sample->utilisation;
        const GpuSample *seen = &pulse->sample;
        if (!isnan(seen->utilisation)) {
            use->seconds += seconds_of(until - from);
            use->busy_seconds += seconds_of(until - from) * seen->utilisation;
        }
        use->peak_memory = fmax(use->peak_memory, seen->memory);
        record(stats, MEASURE_GPU_UTILISATION, gpu, from, until, seen->utilisation);
        record(stats, MEASURE_GPU_MEMORY, gpu, from, until, seen->memory);
        record(stats, MEASURE_GPU_WATTS, gpu, from, until, pulse->watts);
        follow_idleness(stats, pulse, until, idle_below);
    }
    pulse->seen_at = until;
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
