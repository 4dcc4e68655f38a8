#include "telemetry/rightsizing.h"

#include "base/foreach.h"
#include "base/size.h"
#include "base/string_pool.h"

#include <inttypes.h>

#define HEADROOM 1.2
#define TIME_HEADROOM 1.5
#define MAX_PART_NEEDED 0.75 /* less is advised only if this part of the request is enough */
#define IDLE_GPU 0.05
#define STARVED_GPU 0.5
#define WARM_UP_TIME (10 * MINUTE) /* before that, a running job may still be loading */
#define MIN_MEMORY (100 * MIB)

typedef struct {
    const Job *job;
    const RunStats *stats;
    const Billing *billing;
    Resources has;
    StringPool *strings;
    json_t *advice;
} Review;

static void advise(const Review *review, const char *wants, const char *resource,
                   const char *option, double saving, const char *text)
{
    json_array_append_new(
        review->advice, JSON_OF({"wants", json_string(wants)}, {"resource", json_string(resource)},
                                {"option", json_of_text(option)},
                                {"saving", json_of_number(saving)}, {"text", json_of_text(text)}));
}

static void advise_less(const Review *review, const char *resource, const char *observation,
                        const char *option, Resources enough)
{
    StringPool *strings = review->strings;
    double saving = 1 - resources_cost(&enough, review->billing) /
                            resources_cost(&review->has, review->billing);
    const char *gain = saving >= 0.005 && review->job->usage_factor > 0
                           ? pool_printf(strings, "cost %s less", pool_percent(strings, saving))
                           : "left more for others";
    advise(review, "less", resource, option, saving,
           pool_printf(strings, "%s; %s would have %s.", observation, option, gain));
}

static const char *memory_option(const Review *review, int64_t bytes)
{
    return pool_printf(review->strings, "--mem=%s", pool_keep(review->strings, size_format(bytes)));
}

static void review_memory(const Review *review)
{
    StringPool *strings = review->strings;
    double peak = review->stats->use.peak_memory;
    if (isnan(peak))
        return;
    int64_t unit = peak * HEADROOM > 900 * MIB ? GIB : MIN_MEMORY;
    Resources enough = review->has;
    enough.memory = MAX((int64_t)ceil(peak * HEADROOM / (double)unit), 1) * unit;
    if ((double)enough.memory <= MAX_PART_NEEDED * (double)review->has.memory)
        advise_less(review, "memory",
                    pool_printf(strings, "It used %s of its %s of memory", pool_size(strings, peak),
                                pool_size(strings, (double)review->has.memory)),
                    memory_option(review, enough.memory), enough);
}

/* A job that is parallel for a part of its run needs its CPUs for that part. */
static double busiest_cpus(const RunStats *stats)
{
    enum { PARTS = 10 };
    const TimeSeries *series = time_series_find(stats->time_series, MEASURE_CPUS, 0);
    Duration part = MAX(llround(stats->use.seconds * SECOND) / PARTS, 1);
    double peak = stats->use.cpu_seconds / stats->use.seconds;
    for (int i = 0; i < PARTS; i++)
        peak = fmax(peak, time_series_mean(series, i * part, (i + 1) * part));
    return peak;
}

static void review_cpus(const Review *review)
{
    StringPool *strings = review->strings;
    const ResourceUse *use = &review->stats->use;
    if (isnan(use->cpu_seconds))
        return;
    int64_t tasks = job_task_count(review->job);
    int64_t each = MAX((int64_t)ceil(busiest_cpus(review->stats) / (double)tasks - 0.1), 1);
    Resources enough = review->has;
    enough.cpus = each * tasks;
    if ((double)enough.cpus <= MAX_PART_NEEDED * (double)review->has.cpus)
        advise_less(review, "cpus",
                    pool_printf(strings, "It kept %.1f of its %s busy",
                                use->cpu_seconds / use->seconds,
                                pool_count(strings, review->has.cpus, "CPU")),
                    pool_printf(strings, "--cpus-per-task=%" PRId64, each), enough);
}

static void review_gpus(const Review *review)
{
    StringPool *strings = review->strings;
    const ResourceUse *use = &review->stats->use;
    Resources enough = review->has;
    FOR_EACH(const GpuUse, gpu, review->stats->gpus)
        enough.gpus -= gpu_use_utilisation(gpu) < IDLE_GPU && gpu->seconds > use->seconds / 2;
    /* A program that keeps its data on a GPU would fail without one. */
    if (enough.gpus == 0 && use->gpu_memory >= MIN_MEMORY)
        enough.gpus = 1;
    double utilisation = use->gpu_busy_seconds / use->gpu_seconds;
    if (enough.gpus == 0 && review->has.gpus > 0)
        advise_less(review, "gpus",
                    review->has.gpus == 1 ? "It left its GPU idle" : "It left all its GPUs idle",
                    "--gpus=0", enough);
    else if (enough.gpus < review->has.gpus)
        advise_less(review, "gpus",
                    pool_printf(strings, "It left %" PRId64 " of its %s idle",
                                review->has.gpus - enough.gpus,
                                pool_count(strings, review->has.gpus, "GPU")),
                    pool_printf(strings, "--gpus=%" PRId64, enough.gpus), enough);
    else if (utilisation < STARVED_GPU &&
             use->cpu_seconds > 0.9 * use->seconds * (double)review->has.cpus)
        advise(review, "more", "cpus", NULL, NAN,
               pool_printf(strings,
                           "Its CPUs were full while its GPUs were %s busy; "
                           "more CPUs for loading data may end it sooner.",
                           pool_percent(strings, utilisation)));
}

static const char *time_option(const Review *review, Duration limit)
{
    Duration unit = limit > 2 * HOUR ? HOUR : 10 * MINUTE;
    return pool_printf(
        review->strings, "--time=%s",
        pool_keep(review->strings, duration_format_clock((limit / unit + 1) * unit)));
}

static void review_time(const Review *review, Duration elapsed)
{
    StringPool *strings = review->strings;
    Duration limit = review->job->shape.time_limit;
    Duration enough = (Duration)((double)elapsed * TIME_HEADROOM);
    if (limit < 2 * enough + 20 * MINUTE)
        return;
    const char *option = time_option(review, enough);
    advise(review, "less", "time", option, NAN,
           pool_printf(strings,
                       "It took %s, with %s; %s would let it start sooner in a busy queue.",
                       pool_duration(strings, elapsed),
                       limit == UNLIMITED
                           ? "no limit"
                           : pool_printf(strings, "a limit of %s", pool_duration(strings, limit)),
                       option));
}

json_t *rightsizing_advice(const Job *job, const RunStats *stats, const Billing *billing,
                           Instant now)
{
    g_autoptr(StringPool) strings = string_pool_create();
    const Review review = {job, stats, billing, job_total(job), strings, json_array()};
    Duration elapsed = job_elapsed(job, now);
    const char *option = NULL;
    if (job->state == JOB_OUT_OF_MEMORY) {
        option = memory_option(&review, 2 * job->shape.each.memory);
        advise(&review, "more", "memory", option, NAN,
               pool_printf(strings, "It ran out of memory; try %s.", option));
    } else if (job->state == JOB_TIMEOUT) {
        option = time_option(&review, 2 * job->shape.time_limit - 1);
        advise(&review, "more", "time", option, NAN,
               pool_printf(strings, "It ran out of time; try %s.", option));
    }
    /* What a job used before it broke off says little of what it needs. */
    if (job->state == JOB_COMPLETED ||
        (elapsed >= WARM_UP_TIME && job->state != JOB_FAILED && job->state != JOB_OUT_OF_MEMORY)) {
        review_gpus(&review);
        review_memory(&review);
        review_cpus(&review);
    }
    if (job->state == JOB_COMPLETED)
        review_time(&review, elapsed);
    return review.advice;
}
