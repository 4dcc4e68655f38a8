#include "insight/advice.h"

#include "base/each.h"
#include "base/phrase.h"
#include "base/size.h"

#include <inttypes.h>

#define HEADROOM 1.2
#define TIME_HEADROOM 1.5
#define WORTH_CUTTING 0.75 /* of what was asked for, at most */
#define IDLE_GPU 0.05
#define STARVED_GPU 0.5
#define SETTLED (10 * MINUTE) /* before that, a running job may still be loading */
#define LEAST_MEMORY (100 * MIB)

typedef struct {
    const Job *job;
    const Vigil *vigil;
    const Billing *billing;
    Resources has;
    Phrases *phrases;
    json_t *advice;
} Review;

static void add(const Review *review, const char *wants, const char *resource, const char *option,
                double saving, const char *text)
{
    json_array_append_new(review->advice,
                          json_pack("{ss ss so so so}", "wants", wants, "resource", resource,
                                    "option", json_of_text(option), "saving",
                                    json_of_number(saving), "text", json_of_text(text)));
}

static void add_cut(const Review *review, const char *resource, const char *finding,
                    const char *option, Resources enough)
{
    Phrases *phrases = review->phrases;
    double saving = 1 - resources_cost(&enough, review->billing) /
                            resources_cost(&review->has, review->billing);
    const char *gain = saving >= 0.005 && review->job->usage_factor > 0
                           ? phrase(phrases, "cost %s less", phrase_percent(phrases, saving))
                           : "left more for others";
    add(review, "less", resource, option, saving,
        phrase(phrases, "%s; %s would have %s.", finding, option, gain));
}

static const char *memory_option(const Review *review, int64_t bytes)
{
    return phrase(review->phrases, "--mem=%s", phrase_keep(review->phrases, size_format(bytes)));
}

static void review_memory(const Review *review)
{
    Phrases *phrases = review->phrases;
    double peak = review->vigil->use.peak_memory;
    if (isnan(peak))
        return;
    int64_t unit = peak * HEADROOM > 900 * MIB ? GIB : LEAST_MEMORY;
    Resources enough = review->has;
    enough.memory = MAX((int64_t)ceil(peak * HEADROOM / (double)unit), 1) * unit;
    if ((double)enough.memory <= WORTH_CUTTING * (double)review->has.memory)
        add_cut(review, "memory",
                phrase(phrases, "It used %s of its %s of memory", phrase_size(phrases, peak),
                       phrase_size(phrases, (double)review->has.memory)),
                memory_option(review, enough.memory), enough);
}

/* A job that is parallel for a part of its run needs its CPUs for that part. */
static double busiest_cpus(const Vigil *vigil)
{
    enum { PARTS = 10 };
    const Trace *trace = traces_find(vigil->traces, MEASURE_CPUS, 0);
    Duration part = MAX(llround(vigil->use.seconds * SECOND) / PARTS, 1);
    double most = vigil->use.cpu_seconds / vigil->use.seconds;
    for (int i = 0; i < PARTS; i++)
        most = fmax(most, trace_mean(trace, i * part, (i + 1) * part));
    return most;
}

static void review_cpus(const Review *review)
{
    Phrases *phrases = review->phrases;
    const Use *use = &review->vigil->use;
    if (isnan(use->cpu_seconds))
        return;
    int64_t tasks = job_task_count(review->job);
    int64_t each = MAX((int64_t)ceil(busiest_cpus(review->vigil) / (double)tasks - 0.1), 1);
    Resources enough = review->has;
    enough.cpus = each * tasks;
    if ((double)enough.cpus <= WORTH_CUTTING * (double)review->has.cpus)
        add_cut(review, "cpus",
                phrase(phrases, "It kept %.1f of its %s busy", use->cpu_seconds / use->seconds,
                       phrase_count(phrases, review->has.cpus, "CPU")),
                phrase(phrases, "--cpus-per-task=%" PRId64, each), enough);
}

static void review_gpus(const Review *review)
{
    Phrases *phrases = review->phrases;
    const Use *use = &review->vigil->use;
    Resources enough = review->has;
    FOR_EACH(const GpuUse, gpu, review->vigil->gpus)
        enough.gpus -= gpu_use_utilisation(gpu) < IDLE_GPU && gpu->seconds > use->seconds / 2;
    double utilisation = use->gpu_busy_seconds / use->gpu_seconds;
    if (enough.gpus == 0 && review->has.gpus > 0)
        add_cut(review, "gpus",
                review->has.gpus == 1 ? "It left its GPU idle" : "It left all its GPUs idle",
                "--gpus=0", enough);
    else if (enough.gpus < review->has.gpus)
        add_cut(review, "gpus",
                phrase(phrases, "It left %" PRId64 " of its %s idle",
                       review->has.gpus - enough.gpus,
                       phrase_count(phrases, review->has.gpus, "GPU")),
                phrase(phrases, "--gpus=%" PRId64, enough.gpus), enough);
    else if (utilisation < STARVED_GPU &&
             use->cpu_seconds > 0.9 * use->seconds * (double)review->has.cpus)
        add(review, "more", "cpus", NULL, NAN,
            phrase(phrases,
                   "Its CPUs were full while its GPUs were %s busy; more CPUs for loading data may "
                   "end it sooner.",
                   phrase_percent(phrases, utilisation)));
}

static const char *time_option(const Review *review, Duration limit)
{
    Duration unit = limit > 2 * HOUR ? HOUR : 10 * MINUTE;
    return phrase(review->phrases, "--time=%s",
                  phrase_keep(review->phrases, duration_format_clock((limit / unit + 1) * unit)));
}

static void review_time(const Review *review, Duration elapsed)
{
    Phrases *phrases = review->phrases;
    Duration limit = review->job->shape.time_limit;
    Duration enough = (Duration)((double)elapsed * TIME_HEADROOM);
    if (limit < 2 * enough + 20 * MINUTE)
        return;
    const char *option = time_option(review, enough);
    add(review, "less", "time", option, NAN,
        phrase(phrases, "It took %s, with %s; %s would fit more gaps in the queue.",
               phrase_duration(phrases, elapsed),
               limit == UNLIMITED
                   ? "no limit"
                   : phrase(phrases, "a limit of %s", phrase_duration(phrases, limit)),
               option));
}

json_t *advice_for(const Job *job, const Vigil *vigil, const Billing *billing, Instant now)
{
    g_autoptr(Phrases) phrases = phrases_create();
    const Review review = {job, vigil, billing, job_total(job), phrases, json_array()};
    Duration elapsed = job_elapsed(job, now);
    const char *option = NULL;
    if (job->state == JOB_OUT_OF_MEMORY) {
        option = memory_option(&review, 2 * job->shape.each.memory);
        add(&review, "more", "memory", option, NAN,
            phrase(phrases, "It ran out of memory; try %s.", option));
    } else if (job->state == JOB_TIMEOUT) {
        option = time_option(&review, 2 * job->shape.time_limit - 1);
        add(&review, "more", "time", option, NAN,
            phrase(phrases, "It ran out of time; try %s.", option));
    }
    /* What a job used before it broke off says little of what it needs. */
    if (job->state == JOB_COMPLETED ||
        (elapsed >= SETTLED && job->state != JOB_FAILED && job->state != JOB_OUT_OF_MEMORY)) {
        review_gpus(&review);
        review_memory(&review);
        review_cpus(&review);
    }
    if (job->state == JOB_COMPLETED)
        review_time(&review, elapsed);
    return review.advice;
}
