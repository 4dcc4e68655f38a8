#include "forecast/learner.h"

#include "base/foreach.h"
#include "base/heap.h"
#include "forecast/forest.h"

#define BIN_WIDTH 0.1 /* of log_of_wait */

/* A miss moves a level by a step, which shrinks as the level settles. */
#define MIN_STEP 0.001
#define FIRST_STEP 0.01
#define HALVED_AFTER 400. /* outcomes */

struct OpenExample {
    Observation *sample; /* NULL once it is finished */
    double since, origin;
    Range predicted;
    bool is_known[PERCENTILES];
};

struct Learner {
    Forest *forest;
    Heap alarms; /* each OpenExample, by the second at which its age next matters */
    double levels[2][PERCENTILES], outcomes[2]; /* for short forecasts and for long */
};

Learner *learner_create(int memory)
{
    Learner *learner = NEW(Learner, forest_create(memory));
    for (int at = 0; at < PERCENTILES; at++)
        learner->levels[0][at] = learner->levels[1][at] = percentile_level(at);
    return learner;
}

void learner_destroy(Learner *learner)
{
    for (OpenExample *example; (example = heap_pop_until(&learner->alarms, INT64_MAX));)
        g_free(example);
    heap_clear(&learner->alarms);
    forest_destroy(learner->forest);
    g_free(learner);
}

/* Returns where bin 0 begins. Without a guess, that bin holds only waits of 0. With a guess, the
 * guess is in the middle of the middle bin. */
static double origin_of(const LearnerInput *input)
{
    return isnan(input->guess) ? -BIN_WIDTH * (1 - 1e-6)
                               : input->guess - BIN_WIDTH * (BINS + 1) / 2;
}

static double wait_at_bin(double origin, double bin)
{
    return wait_of_log(origin + bin * BIN_WIDTH);
}

static int bin_of(const OpenExample *example, double wait)
{
    double bin = (log_of_wait(wait) - example->origin) / BIN_WIDTH - 2e-6;
    return (int)CLAMP(bin, 0, BINS - 1);
}

/* Moves the level of each outer percentile whose outcome is now known: the job has started, or the
 * time has passed. To wait for the start would count the short waits sooner. */
static void calibrate(Learner *learner, OpenExample *example, double age, bool has_started)
{
    bool is_long = example->predicted.at[P50] > LONG_WAIT;
    double *levels = learner->levels[is_long];
    for (int at = P10; at <= P90; at += P90) {
        bool is_exceeded = age > example->predicted.at[at];
        if (example->is_known[at] || !(is_exceeded || has_started))
            continue;
        example->is_known[at] = true;
        double aim = percentile_level(at);
        double step_size = FIRST_STEP / (1 + learner->outcomes[is_long]++ / HALVED_AFTER);
        double step = MAX(step_size, MIN_STEP) * (aim - 1 + is_exceeded);
        levels[at] = CLAMP(levels[at] + step, aim / 5, 0.8 + aim / 5);
    }
}

static void set_alarm(Learner *learner, OpenExample *example, double age)
{
    int bin = bin_of(example, age);
    double next = bin + 1 < BINS ? wait_at_bin(example->origin, bin + 1) : 2 * age;
    for (int at = P10; at <= P90; at += P90)
        if (!example->is_known[at])
            next = MIN(next, example->predicted.at[at]);
    heap_push(&learner->alarms, (int64_t)(example->since + MAX(next, age)) + 1, example);
}

void learner_advance(Learner *learner, double now)
{
    for (OpenExample *example; (example = heap_pop_until(&learner->alarms, (int64_t)now));) {
        if (!example->sample) {
            g_free(example);
            continue;
        }
        double age = now - example->since;
        forest_raise(learner->forest, example->sample, bin_of(example, age));
        calibrate(learner, example, age, false);
        set_alarm(learner, example, age);
    }
    forest_grow(learner->forest);
}

bool learner_predict(const Learner *learner, const LearnerInput *input, Range *range)
{
    Distribution distribution;
    if (!forest_predict(learner->forest, &input->features, &distribution))
        return false;
    double origin = origin_of(input);
    double median = wait_at_bin(origin, distribution_quantile(&distribution, 0.5));
    const double *levels = learner->levels[round(median) > LONG_WAIT];
    for (int at = 0; at < PERCENTILES; at++)
        range->at[at] =
            round(wait_at_bin(origin, distribution_quantile(&distribution, levels[at])));
    range->at[P10] = MIN(range->at[P10], range->at[P50]);
    range->at[P90] = MAX(range->at[P90], range->at[P50]);
    return true;
}

OpenExample *learner_watch(Learner *learner, const LearnerInput *input, const Range *predicted,
                           double since)
{
    OpenExample *example = NEW(OpenExample, NULL, since, origin_of(input), *predicted);
    for (int at = 0; at < PERCENTILES; at++)
        example->is_known[at] = predicted->at[at] < 1; /* no level could have made it earlier */
    example->sample =
        forest_add(learner->forest, &input->features, input->weight, bin_of(example, 0));
    set_alarm(learner, example, 0);
    return example;
}

void learner_finish(Learner *learner, OpenExample *example, double when, bool has_started)
{
    double wait = MAX(when - example->since, 0);
    forest_raise(learner->forest, example->sample, bin_of(example, wait));
    forest_close(learner->forest, g_steal_pointer(&example->sample), has_started);
    calibrate(learner, example, wait, has_started);
}
