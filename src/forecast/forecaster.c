#include "forecast/forecaster.h"

#include "base/foreach.h"
#include "forecast/live_features.h"
#include "syntax/dependency.h"

#include <string.h>

enum { MEMORY = 10000 };

/* With this much experience, the learner has half the say. Each wait adds 1, or less in a burst. */
#define HALF_TRUSTED 40

/* The simulation knows nothing of later jobs that go first. Until the learner has the say, the end
 * of the range is therefore later by this much, as log_of_wait. It was chosen on replays. */
#define LATE_MARGIN 0.8

/* A job that waits on is learnt from again, each time that its wait has grown fourfold. */
#define FIRST_REVISIT (15 * MINUTE)

/* A waiting job that has been forecast. */
typedef struct {
    GPtrArray *open_examples;
    int64_t revisions;
    Instant made, revisit; /* of the first, and for the next */
    double guess;          /* of the first; NO_GUESS if there was none */
    double weight;         /* of its latest lesson; 0 if there was none */
    Instant seen;          /* waiting, at the last */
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
    GHashTable *cases; /* by forecast_key_pointer */
    GHashTable *users; /* WaitErrors, by name, of all who have had a job */
    WaitErrors site;
    const WaitErrors *most_experienced; /* of the users; NULL at first */

    /* As of the last survey. */
    Instant next_overrun;
    bool has_new_user; /* a user with no history has a job */
};

static void case_destroy(void *item)
{
    g_ptr_array_unref(((TrackedJob *)item)->open_examples);
    g_free(item);
}

Forecaster *forecaster_create(void)
{
    Forecaster *forecaster = g_new(Forecaster, 1);
    *forecaster = (Forecaster){runtime_model_create(), learner_create(MEMORY),
                               g_hash_table_new_full(NULL, NULL, NULL, case_destroy),
                               g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return forecaster;
}

void forecaster_destroy(Forecaster *forecaster)
{
    g_hash_table_unref(forecaster->users);
    g_hash_table_unref(forecaster->cases);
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

static double seconds(Duration duration)
{
    return (double)duration / SECOND;
}

static WaitErrors *stats_of(Forecaster *forecaster, const char *user)
{
    WaitErrors *stats = g_hash_table_lookup(forecaster->users, user);
    if (!stats)
        g_hash_table_insert(forecaster->users, g_strdup(user), stats = g_new0(WaitErrors, 1));
    return stats;
}

static TrackedJob *open_case(Forecaster *forecaster, const Forecast *forecast,
                             const LearnerInput *input)
{
    void *key = forecast_key_pointer(forecast->key);
    TrackedJob *open = g_hash_table_lookup(forecaster->cases, key);
    if (!open) {
        open = g_new(TrackedJob, 1);
        *open = (TrackedJob){g_ptr_array_new(), .made = forecast->made,
                             .guess = input ? input->guess : NO_GUESS};
        g_hash_table_insert(forecaster->cases, key, open);
    }
    open->revisions = forecast->revision + 1;
    open->revisit = open->made + MAX(4 * (forecast->made - open->made), FIRST_REVISIT);
    open->seen = forecast->made;
    if (!input)
        return open;
    open->weight = input->weight;
    const StartRange *told = &forecast->start_range;
    Range range = {{seconds(told->early - forecast->made), seconds(told->likely - forecast->made),
                    seconds(told->late - forecast->made)}};
    g_ptr_array_add(open->open_examples,
                    learner_watch(forecaster->learner, input, &range, seconds(forecast->made)));
    return open;
}

static void finish_examples(Forecaster *forecaster, const TrackedJob *open, Instant when,
                            bool has_started)
{
    FOR_EACH(OpenExample, example, open->open_examples)
        learner_finish(forecaster->learner, example, seconds(when), has_started);
}

/* A wait of under a minute earns no trust, since a minute of tests makes dozens of them. */
static void note_wait(Forecaster *forecaster, const TrackedJob *open, const char *user,
                      Instant start)
{
    WaitErrors *site = &forecaster->site;
    WaitErrors *own = stats_of(forecaster, user);
    if (start - open->made >= MINUTE) {
        site->experience += open->weight;
        own->experience += open->weight;
    }
    if (!forecaster->most_experienced || own->experience > forecaster->most_experienced->experience)
        forecaster->most_experienced = own;
    if (!start || isnan(open->guess))
        return;
    double late = log_of_wait(seconds(MAX(start - open->made, 0))) - open->guess;
    site->lateness += 0.1 * open->weight * (late - site->lateness);
    own->lateness += 0.3 * (late - own->lateness);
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
    const TrackedJob *open = open_case(forecaster, forecast, is_usable ? &input : NULL);
    Instant left = forecast->start_time ? forecast->start_time : forecast->end_time;
    if (!left)
        return;
    finish_examples(forecaster, open, left, forecast->start_time);
    note_wait(forecaster, open, forecast->user, forecast->start_time);
    g_hash_table_remove(forecaster->cases, forecast_key_pointer(forecast->key));
}

void forecaster_note(Forecaster *forecaster, const Job *job)
{
    if (job->start_time && job->end_time) {
        runtime_model_note(forecaster->runtime_model, job);
        stats_of(forecaster, job->user)->has_history = true;
    }
    void *key = forecast_key_pointer(forecast_key_of(job));
    const TrackedJob *open = job->attempt ? NULL : g_hash_table_lookup(forecaster->cases, key);
    if (!open)
        return;
    finish_examples(forecaster, open, job->start_time ? job->start_time : job->end_time,
                    job->start_time);
    note_wait(forecaster, open, job->user, job->start_time);
    g_hash_table_remove(forecaster->cases, key);
}

/* Of a job that has been held, or has gone unnoticed, it is known only that it waited so long. */
static void drop_stale_cases(Forecaster *forecaster, const SchedSnapshot *snapshot)
{
    FOR_EACH(const Job, job, snapshot->jobs) {
        TrackedJob *open =
            g_hash_table_lookup(forecaster->cases, forecast_key_pointer(forecast_key_of(job)));
        if (open && (job_is_eligible(job) || open->open_examples->len == 0))
            open->seen = snapshot->now;
    }
    GHashTableIter cases;
    g_hash_table_iter_init(&cases, forecaster->cases);
    for (TrackedJob *open; g_hash_table_iter_next(&cases, NULL, (void **)&open);)
        if (open->seen != snapshot->now) {
            finish_examples(forecaster, open, open->seen, false);
            g_hash_table_iter_remove(&cases);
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

/* Returns the learner's part of the say. One user's waits cannot earn it a say over another user's
 * job, nor over a queue that holds the jobs of a user with no history. */
static double trust_for(const Forecaster *forecaster, const WaitErrors *own)
{
    double experience = forecaster->site.experience;
    const WaitErrors *most = forecaster->most_experienced;
    if (most && (most != own || forecaster->has_new_user))
        experience = MAX(experience - most->experience, 0);
    return experience / (experience + HALF_TRUSTED);
}

/* With only one user, nobody else's job can go first. A wait that is set by the calendar is not
 * widened either. */
static Range widen(const Forecaster *forecaster, const WaitStats *spread)
{
    Range range = spread->range;
    if (g_hash_table_size(forecaster->users) > 1 && spread->least < spread->most)
        range.at[P90] = wait_of_log(log_of_wait(range.at[P90]) + LATE_MARGIN);
    return range;
}

/* A wait that every draw agrees on is set by the calendar or by limits, and cannot be shorter. */
static Range correct(const Forecaster *forecaster, const WaitErrors *own, const LearnerInput *input,
                     const WaitStats *spread)
{
    Range range = widen(forecaster, spread);
    Range learnt = range;
    learner_answer(forecaster->learner, input, &learnt);
    double trust = trust_for(forecaster, own);
    double least = spread->least == spread->most ? spread->least : 0;
    for (int at = 0; at < PERCENTILES; at++)
        range.at[at] = MAX(wait_of_log(trust * log_of_wait(learnt.at[at]) +
                                       (1 - trust) * log_of_wait(range.at[at])),
                           least);
    return range;
}

/* A job's first forecast is kept, and now and then a later one. An array's later tasks were
 * submitted long before theirs. */
static void keep(Forecaster *forecaster, const Job *job, Forecast forecast,
                 const LearnerInput *input, GPtrArray *kept)
{
    const TrackedJob *open =
        g_hash_table_lookup(forecaster->cases, forecast_key_pointer(forecast.key));
    if (job->attempt || (open && (!input || forecast.made < open->revisit)))
        return;
    forecast.revision =
        open ? open->revisions : job->array.tasks && forecast.key.task != job->array.min;
    if (input) {
        forecast.features = g_base64_encode(input->features.of, input->features.count);
        forecast.guess = input->guess;
        forecast.weight = input->weight;
    }
    open_case(forecaster, &forecast, input);
    g_ptr_array_add(kept, g_memdup2(&forecast, sizeof forecast));
}

/* The later tasks of an array are put off as far as the next one was. */
static StartRange follow(StartRange last, StartRange simulated, StartRange told)
{
    Duration shift = told.likely - simulated.likely;
    Duration late_shift = MAX(told.late - simulated.late, shift);
    if (!last.likely)
        return last;
    return (StartRange){MAX(last.early + shift, told.early), MAX(last.likely + shift, told.likely),
                        MAX(last.late + late_shift, told.late)};
}

static Prediction judge(Forecaster *forecaster, const Tallies *tallies, const Job *job,
                        const WaitStats *spread, Instant now, GPtrArray *kept)
{
    StartRange simulated = start_range_of(&spread->range, now);
    if (!simulated.likely || job_is_running(job))
        return (Prediction){0};
    Prediction prediction = {simulated, simulated};
    LearnerInput input;
    bool is_learnt = job_is_eligible(job) && spread->most > 0 && isfinite(spread->range.at[P90]);
    if (is_learnt) {
        const WaitErrors *own = stats_of(forecaster, job->user);
        Lateness lateness = {forecaster->site.lateness, own->lateness};
        input = live_features_input(tallies, job, spread, lateness);
        Range range = correct(forecaster, own, &input, spread);
        Instant promised = job->promised_start ? MAX(job->promised_start, simulated.late) : NEVER;
        prediction.told = start_range_within(start_range_of(&range, now), now, promised);
    }
    prediction.last = follow(start_range_of(&spread->last, now), simulated, prediction.told);
    if (kept)
        keep(forecaster, job,
             (Forecast){forecast_key_of(job), .made = now, .start_range = prediction.told},
             is_learnt ? &input : NULL, kept);
    return prediction;
}

Prediction *forecaster_predict(Forecaster *forecaster, const SchedSnapshot *snapshot, guint first,
                               Budget budget, GPtrArray *kept)
{
    if (kept)
        drop_stale_cases(forecaster, snapshot);
    forecaster->has_new_user = false;
    FOR_EACH(const Job, job, snapshot->jobs)
        forecaster->has_new_user |= !stats_of(forecaster, job->user)->has_history;
    forecaster->next_overrun =
        runtime_model_find_overruns(forecaster->runtime_model, snapshot->jobs, snapshot->now);
    learner_advance(forecaster->learner, seconds(snapshot->now));
    g_autofree WaitStats *spreads =
        monte_carlo_run(snapshot, forecaster->runtime_model, first, budget);
    g_autoptr(Tallies) tallies = tallies_take(snapshot);
    Prediction *predictions = g_new0(Prediction, snapshot->jobs->len - first);
    for (guint i = 0; first + i < snapshot->jobs->len && !has_been_set(budget.is_cancelled); i++)
        predictions[i] = judge(forecaster, tallies, snapshot->jobs->pdata[first + i], &spreads[i],
                               snapshot->now, kept);
    return predictions;
}
