#include "forecast/forecaster.h"

#include "base/foreach.h"
#include "forecast/live_features.h"

#include <string.h>

enum { MEMORY = 10000 };

/* At this experience, the learner has half the weight. Each wait adds 1, or less in a burst. */
#define HALF_TRUSTED 40

/* The simulation knows nothing of later jobs that go first. Until the learner is trusted, the end
 * of the range is therefore later by this much, as log_of_wait. It was chosen on replays. */
#define LATE_MARGIN 0.8

/* A job that waits on is learnt from again, each time that its wait has grown fourfold. */
#define FIRST_REVISIT (15 * MINUTE)

/* A waiting job that has been forecast. */
typedef struct {
    GPtrArray *open_examples;
    int64_t revisions;
    Instant made, revisit; /* its first forecast, and when the next is kept */
    double guess;          /* of its first forecast; NO_GUESS if there was none */
    double weight;         /* of its latest example; 0 if there was none */
    Instant seen;          /* when it was last seen waiting */
} TrackedJob;

/* What one user's waits have shown, or the whole site's. */
typedef struct {
    double lateness;   /* see Lateness */
    double experience; /* see HALF_TRUSTED */
    bool has_history;  /* a run has ended */
} WaitErrors;

struct Forecaster {
    RuntimeModel *runtime_model;
    Learner *learner;
    GHashTable *jobs;  /* TrackedJobs, by forecast_key_pointer */
    GHashTable *users; /* WaitErrors, by name, of all who have had a job */
    WaitErrors site;
    const WaitErrors *most_experienced; /* of the users; NULL at first */

    /* These members date from the last forecaster_predict. */
    Instant next_overrun;
    bool has_new_user; /* a user with no history has a job */
};

static void tracked_job_destroy(void *item)
{
    g_ptr_array_unref(((TrackedJob *)item)->open_examples);
    g_free(item);
}

Forecaster *forecaster_create(void)
{
    return NEW(Forecaster, .runtime_model = runtime_model_create(),
               .learner = learner_create(MEMORY),
               .jobs = g_hash_table_new_full(NULL, NULL, NULL, tracked_job_destroy),
               .users = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free));
}

void forecaster_destroy(Forecaster *forecaster)
{
    g_hash_table_unref(forecaster->users);
    g_hash_table_unref(forecaster->jobs);
    learner_destroy(forecaster->learner);
    runtime_model_destroy(forecaster->runtime_model);
    g_free(forecaster);
}

double forecaster_limit_fraction(const Forecaster *forecaster, const Job *job)
{
    return runtime_model_limit_fraction(forecaster->runtime_model, job);
}

Instant forecaster_next_overrun(const Forecaster *forecaster)
{
    return forecaster->next_overrun;
}

static WaitErrors *errors_of(Forecaster *forecaster, const char *user)
{
    WaitErrors *stats = g_hash_table_lookup(forecaster->users, user);
    if (!stats)
        g_hash_table_insert(forecaster->users, g_strdup(user), stats = g_new0(WaitErrors, 1));
    return stats;
}

static void track_forecast(Forecaster *forecaster, const Forecast *forecast,
                           const LearnerInput *input)
{
    void *key = forecast_key_pointer(forecast->key);
    TrackedJob *tracked = g_hash_table_lookup(forecaster->jobs, key);
    if (!tracked) {
        tracked = NEW(TrackedJob, g_ptr_array_new(), .made = forecast->made,
                      .guess = input ? input->guess : NO_GUESS);
        g_hash_table_insert(forecaster->jobs, key, tracked);
    }
    tracked->revisions = forecast->revision + 1;
    tracked->revisit = tracked->made + MAX(4 * (forecast->made - tracked->made), FIRST_REVISIT);
    tracked->seen = forecast->made;
    if (!input)
        return;
    tracked->weight = input->weight;
    const StartRange *start = &forecast->start_range;
    Range range = {{seconds_of(start->early - forecast->made),
                    seconds_of(start->likely - forecast->made),
                    seconds_of(start->late - forecast->made)}};
    g_ptr_array_add(tracked->open_examples,
                    learner_watch(forecaster->learner, input, &range, seconds_of(forecast->made)));
}

static void finish_examples(Forecaster *forecaster, const TrackedJob *tracked, Instant when,
                            bool has_started)
{
    FOR_EACH(OpenExample, example, tracked->open_examples)
        learner_finish(forecaster->learner, example, seconds_of(when), has_started);
}

/* Learns from a tracked job that has started, or has ended without starting, and forgets it. */
static void finish_job(Forecaster *forecaster, ForecastKey key, const char *user, Instant start,
                       Instant end)
{
    const TrackedJob *tracked = g_hash_table_lookup(forecaster->jobs, forecast_key_pointer(key));
    if (!tracked)
        return;
    finish_examples(forecaster, tracked, start ? start : end, start);
    WaitErrors *site = &forecaster->site;
    WaitErrors *own = errors_of(forecaster, user);
    if (start - tracked->made >= MINUTE) { /* a minute of tests makes dozens of shorter waits */
        site->experience += tracked->weight;
        own->experience += tracked->weight;
    }
    if (!forecaster->most_experienced || own->experience > forecaster->most_experienced->experience)
        forecaster->most_experienced = own;
    if (start && !isnan(tracked->guess)) {
        double late = log_of_wait(seconds_of(MAX(start - tracked->made, 0))) - tracked->guess;
        site->lateness += 0.1 * tracked->weight * (late - site->lateness);
        own->lateness += 0.3 * (late - own->lateness);
    }
    g_hash_table_remove(forecaster->jobs, forecast_key_pointer(key));
}

void forecaster_recall(Forecaster *forecaster, const Forecast *forecast)
{
    gsize count = 0;
    g_autofree guchar *features =
        forecast->features ? g_base64_decode(forecast->features, &count) : NULL;
    LearnerInput input = {.features.count = LIVE_FEATURE_COUNT, forecast->guess, forecast->weight};
    bool is_usable = count == LIVE_FEATURE_COUNT && forecast->eligible_time &&
                     forecast->eligible_time <= forecast->made;
    if (is_usable)
        memcpy(input.features.of, features, count);
    track_forecast(forecaster, forecast, is_usable ? &input : NULL);
    if (forecast->start_time || forecast->end_time)
        finish_job(forecaster, forecast->key, forecast->user, forecast->start_time,
                   forecast->end_time);
}

void forecaster_note(Forecaster *forecaster, const Job *job)
{
    if (job->start_time && job->end_time) {
        runtime_model_note(forecaster->runtime_model, job);
        errors_of(forecaster, job->user)->has_history = true;
    }
    if (!job->attempt)
        finish_job(forecaster, forecast_key_of(job), job->user, job->start_time, job->end_time);
}

/* Stops tracking the jobs that are held or gone. Their waits so far count as lower bounds. */
static void drop_stale_jobs(Forecaster *forecaster, const SchedSnapshot *snapshot)
{
    FOR_EACH(const Job, job, snapshot->jobs) {
        TrackedJob *tracked =
            g_hash_table_lookup(forecaster->jobs, forecast_key_pointer(forecast_key_of(job)));
        if (tracked && (job_is_eligible(job) || tracked->open_examples->len == 0))
            tracked->seen = snapshot->now;
    }
    GHashTableIter jobs;
    g_hash_table_iter_init(&jobs, forecaster->jobs);
    for (TrackedJob *tracked; g_hash_table_iter_next(&jobs, NULL, (void **)&tracked);)
        if (tracked->seen != snapshot->now) {
            finish_examples(forecaster, tracked, tracked->seen, false);
            g_hash_table_iter_remove(&jobs);
        }
}

static StartRange start_range_of(const Range *range, Instant now)
{
    if (isinf(range->at[P50]))
        return (StartRange){0};
    Instant at[PERCENTILES];
    for (int i = 0; i < PERCENTILES; i++)
        at[i] = now + (Duration)MIN(range->at[i] * SECOND, (double)UNLIMITED);
    return (StartRange){at[P10], at[P50], at[P90]};
}

/* Returns the learner's weight. One user's waits earn it no weight for another user's job, nor for
 * a queue that holds the jobs of a user with no history. */
static double trust_for(const Forecaster *forecaster, const WaitErrors *own)
{
    double experience = forecaster->site.experience;
    const WaitErrors *top = forecaster->most_experienced;
    if (top && (top != own || forecaster->has_new_user))
        experience = MAX(experience - top->experience, 0);
    return experience / (experience + HALF_TRUSTED);
}

/* Mixes the simulated range with the learner's. A wait that every draw agrees on is set by the
 * calendar or by limits, so it is neither widened nor shortened. */
static Range correct(const Forecaster *forecaster, const WaitErrors *own, const LearnerInput *input,
                     const WaitStats *stats)
{
    Range range = stats->range;
    bool others_may_go_first = g_hash_table_size(forecaster->users) > 1;
    if (others_may_go_first && stats->min < stats->max)
        range.at[P90] = wait_of_log(log_of_wait(range.at[P90]) + LATE_MARGIN);
    Range learnt = range;
    learner_predict(forecaster->learner, input, &learnt);
    double trust = trust_for(forecaster, own);
    double min = stats->min == stats->max ? stats->min : 0;
    for (int at = 0; at < PERCENTILES; at++) {
        double mix = trust * log_of_wait(learnt.at[at]) + (1 - trust) * log_of_wait(range.at[at]);
        range.at[at] = MAX(wait_of_log(mix), min);
    }
    return range;
}

/* Keeps a job's first forecast, and now and then a later one. An array's later tasks count as
 * revisions, since they were submitted long before their forecasts. */
static void keep_forecast(Forecaster *forecaster, const Job *job, Forecast forecast,
                          const LearnerInput *input, GPtrArray *kept)
{
    const TrackedJob *tracked =
        g_hash_table_lookup(forecaster->jobs, forecast_key_pointer(forecast.key));
    if (job->attempt || (tracked && (!input || forecast.made < tracked->revisit)))
        return;
    forecast.revision =
        tracked ? tracked->revisions : job->array.tasks && forecast.key.task != job->array.min;
    if (input) {
        forecast.features = g_base64_encode(input->features.of, input->features.count);
        forecast.guess = input->guess;
        forecast.weight = input->weight;
    }
    track_forecast(forecaster, &forecast, input);
    g_ptr_array_add(kept, g_memdup2(&forecast, sizeof forecast));
}

/* Delays the range of an array's last task as much as the learner delayed its next task. */
static StartRange shift_last_task(StartRange last, StartRange simulated, StartRange next)
{
    Duration shift = next.likely - simulated.likely;
    Duration late_shift = MAX(next.late - simulated.late, shift);
    if (!last.likely)
        return last;
    return (StartRange){MAX(last.early + shift, next.early), MAX(last.likely + shift, next.likely),
                        MAX(last.late + late_shift, next.late)};
}

static Prediction predict_job(Forecaster *forecaster, const JobCounts *counts, const Job *job,
                              const WaitStats *stats, GPtrArray *kept)
{
    Instant now = counts->snapshot->now;
    StartRange simulated = start_range_of(&stats->range, now);
    if (!simulated.likely || job_is_running(job))
        return (Prediction){0};
    Prediction prediction = {simulated, simulated};
    LearnerInput input;
    bool is_learnt = job_is_eligible(job) && stats->max > 0 && isfinite(stats->range.at[P90]);
    if (is_learnt) {
        const WaitErrors *own = errors_of(forecaster, job->user);
        Lateness lateness = {forecaster->site.lateness, own->lateness};
        input = live_features_input(counts, job, stats, lateness);
        Range range = correct(forecaster, own, &input, stats);
        Instant promised = job->promised_start ? MAX(job->promised_start, simulated.late) : NEVER;
        prediction.corrected = start_range_within(start_range_of(&range, now), now, promised);
    }
    prediction.last =
        shift_last_task(start_range_of(&stats->last, now), simulated, prediction.corrected);
    if (kept)
        keep_forecast(
            forecaster, job,
            (Forecast){forecast_key_of(job), .made = now, .start_range = prediction.corrected},
            is_learnt ? &input : NULL, kept);
    return prediction;
}

Prediction *forecaster_predict(Forecaster *forecaster, const SchedSnapshot *snapshot, guint first,
                               Budget budget, GPtrArray *kept)
{
    if (kept)
        drop_stale_jobs(forecaster, snapshot);
    forecaster->has_new_user = false;
    FOR_EACH(const Job, job, snapshot->jobs)
        forecaster->has_new_user |= !errors_of(forecaster, job->user)->has_history;
    forecaster->next_overrun =
        runtime_model_find_overruns(forecaster->runtime_model, snapshot->jobs, snapshot->now);
    learner_advance(forecaster->learner, seconds_of(snapshot->now));
    g_autofree WaitStats *all_stats =
        monte_carlo_run(snapshot, forecaster->runtime_model, first, budget);
    JobCounts counts = job_counts_take(snapshot);
    Prediction *predictions = g_new0(Prediction, snapshot->jobs->len - first);
    for (guint i = 0; first + i < snapshot->jobs->len && !budget_is_cancelled(&budget); i++)
        predictions[i] =
            predict_job(forecaster, &counts, snapshot->jobs->pdata[first + i], &all_stats[i], kept);
    g_hash_table_unref(counts.users);
    return predictions;
}
