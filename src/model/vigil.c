#include "model/vigil.h"

#include "base/each.h"

/* More CPU time than this between two readings is work, as is 1% of a CPU. A script that polls
 * takes less than the first, and one command typed at a prompt more than the second. */
#define STIR_OF_SCRIPT (SECOND / 25)
#define STIR_OF_SHELL (SECOND / 2000)
#define STIR_OF_GPU 0.05

/* Sooner than this, NVML's utilisation is mostly of the time before the last reading. */
#define SHORTEST_GPU_SPAN (SECOND / 2)

static int64_t index_on(const Machine *node, const char *uuid)
{
    for (int i = 0; i < node->size.gpus; i++)
        if (g_str_equal(node->gpus[i].uuid, uuid))
            return node->gpus[i].index;
    return -1;
}

Vigil *vigil_create(const Job *job, const Machine *node)
{
    Vigil *vigil = g_new(Vigil, 1);
    *vigil = (Vigil){
        .key = job->key,
        .id = job->id,
        .start_time = job->start_time,
        .is_interactive = job->kind != KIND_BATCH,
        .use = USE_UNKNOWN,
        .gpus = g_ptr_array_new_with_free_func((GDestroyNotify)gpu_use_destroy),
        .traces = g_ptr_array_new_with_free_func((GDestroyNotify)trace_destroy),
        .latest = {NAN, NAN, NAN, NAN},
    };
    for (char **uuid = job->gpu_uuids; uuid && *uuid; uuid++)
        g_ptr_array_add(vigil->gpus, gpu_use_create(*uuid, index_on(node, *uuid)));
    vigil->pulses = g_new(GpuPulse, vigil->gpus->len);
    for (guint i = 0; i < vigil->gpus->len; i++)
        vigil->pulses[i] = (GpuPulse){GPU_READING_UNKNOWN, NAN, -1};
    return vigil;
}

void vigil_destroy(Vigil *vigil)
{
    g_ptr_array_unref(vigil->gpus);
    g_ptr_array_unref(vigil->traces);
    g_free(vigil->pulses);
    g_free(vigil);
}

void vigil_resume(Vigil *vigil, Duration elapsed)
{
    const Use *use = &vigil->use;
    vigil->stirred_at = elapsed;
    if (isnan(use->seconds))
        return;
    vigil->reading = (Reading){.elapsed = llround(use->seconds * SECOND),
                               .cpu_time = llround(use->cpu_seconds * SECOND),
                               .read = llround(fmax(use->read, 0)),
                               .written = llround(fmax(use->written, 0))};
}

static void record(Vigil *vigil, Measure measure, guint gpu, Duration from, Duration until,
                   double value)
{
    if (isnan(value))
        return;
    Trace *trace = traces_find(vigil->traces, measure, gpu);
    if (!trace)
        g_ptr_array_add(vigil->traces, trace = trace_create(measure, gpu, SECOND, NULL));
    trace_add(trace, from, until, value);
}

static double rate_of(int64_t count, int64_t before, Duration span)
{
    return count == UNCOUNTED ? NAN : (double)MAX(count - before, 0) / seconds_of(span);
}

void vigil_take_reading(Vigil *vigil, const Reading *reading)
{
    const Reading *last = &vigil->reading;
    Duration span = reading->elapsed - last->elapsed;
    if (span <= 0)
        return;
    double *latest = vigil->latest;
    latest[MEASURE_CPUS] = rate_of(reading->cpu_time, last->cpu_time, span) / SECOND;
    latest[MEASURE_MEMORY] = (double)reading->memory;
    latest[MEASURE_READ] = rate_of(reading->read, last->read, span);
    latest[MEASURE_WRITTEN] = rate_of(reading->written, last->written, span);
    /* Unlike a counter, memory says nothing of a time in which nobody watched. */
    Duration unwatched = last->monitor ? 0 : vigil->stirred_at;
    for (Measure measure = 0; measure < MEASURE_GPU_UTILISATION; measure++)
        record(vigil, measure, 0, MAX(last->elapsed, measure == MEASURE_MEMORY ? unwatched : 0),
               reading->elapsed, latest[measure]);

    Duration stir = vigil->is_interactive ? STIR_OF_SHELL : MIN(span / 100, STIR_OF_SCRIPT);
    if (reading->cpu_time - last->cpu_time > stir || latest[MEASURE_READ] > 0 ||
        latest[MEASURE_WRITTEN] > 0)
        vigil->stirred_at = reading->elapsed;
    vigil->reading = *reading;
    use_take_reading(&vigil->use, reading);
}

static void follow_idleness(Vigil *vigil, GpuPulse *pulse, Duration elapsed, double below)
{
    double utilisation = pulse->reading.utilisation;
    pulse->idle_busy_seconds += utilisation * seconds_of(elapsed - pulse->seen_at);
    if (isnan(utilisation) || utilisation >= STIR_OF_GPU)
        vigil->stirred_at = MAX(vigil->stirred_at, elapsed);
    if (isnan(utilisation) ||
        pulse->idle_busy_seconds >= below * seconds_of(elapsed - pulse->idle_since)) {
        pulse->idle_since = elapsed;
        pulse->idle_busy_seconds = 0;
    }
}

void vigil_take_gpu(Vigil *vigil, guint gpu, const GpuReading *reading, Duration elapsed,
                    double idle_below)
{
    GpuUse *use = vigil->gpus->pdata[gpu];
    GpuPulse *pulse = &vigil->pulses[gpu];
    Duration from = pulse->seen_at;
    Duration until = vigil->ended_at ? vigil->ended_at : elapsed;
    if (from >= 0 && until - from < SHORTEST_GPU_SPAN && !vigil->ended_at)
        return;
    GpuUse before = *use;
    double counter = reading->joules;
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
        if (!vigil->ended_at)
            pulse->reading = *reading;
        else if (use->seconds == 0 && elapsed - from <= 4 * SHORTEST_GPU_SPAN)
            pulse->reading.utilisation = reading->utilisation;
        const GpuReading *seen = &pulse->reading;
        if (!isnan(seen->utilisation)) {
            use->seconds += seconds_of(until - from);
            use->busy_seconds += seconds_of(until - from) * seen->utilisation;
        }
        use->peak_memory = fmax(use->peak_memory, seen->memory);
        record(vigil, MEASURE_GPU_UTILISATION, gpu, from, until, seen->utilisation);
        record(vigil, MEASURE_GPU_MEMORY, gpu, from, until, seen->memory);
        record(vigil, MEASURE_GPU_WATTS, gpu, from, until, pulse->watts);
        follow_idleness(vigil, pulse, until, idle_below);
    }
    pulse->seen_at = until;
    use_take_gpus(&vigil->use, vigil->gpus, until);
}

void vigil_end(Vigil *vigil, const Reading *totals, Duration elapsed)
{
    vigil->ended_at = MAX(elapsed, 1);
    if (totals) {
        vigil_take_reading(vigil, totals);
    } else {
        vigil->use = USE_UNKNOWN;
        vigil->use.seconds = seconds_of(elapsed);
    }
    use_take_gpus(&vigil->use, vigil->gpus, elapsed);
}

int vigil_find_gpu(const Vigil *vigil, const char *uuid)
{
    FOR_EACH(const GpuUse, gpu, vigil->gpus)
        if (g_str_equal(gpu->uuid, uuid))
            return (int)gpu_index;
    return -1;
}

Duration vigil_quiet_time(const Vigil *vigil)
{
    Duration known_until = vigil->reading.elapsed;
    for (guint i = 0; i < vigil->gpus->len; i++)
        known_until = MIN(known_until, vigil->pulses[i].seen_at);
    return MAX(known_until - vigil->stirred_at, 0);
}
