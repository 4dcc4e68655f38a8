#include "forecast/learner.h"

#include "base/heap.h"
#include "forecast/forest.h"

#define BIN_WIDTH 0.1 /* of log_of_wait */

/* How far a miss moves a level: in the end, and at first, while the level is far from settled. */
#define STEERING 0.001
#define FIRST_STEERING 0.01
#define HALVED_AFTER 400. /* judgements */

struct Lesson {
    Sample *sample; /* NULL once it is finished */
    double since, origin;
    Range told;
    bool is_judged[PERCENTILES];
};

struct Learner {
    Forest *forest;
    Heap alarms; /* each Lesson, by the second at which its age next matters */
    double levels[2][PERCENTILES], judgements[2]; /* for short forecasts and for long */
};

Learner *learner_create(int memory)
{
    Learner *learner = g_new(Learner, 1);
    *learner = (Learner){forest_create(memory)};
    for (int at = 0; at < PERCENTILES; at++)
        learner->levels[0][at] = learner->levels[1][at] = percentile_level(at);
    return learner;
}

void learner_destroy(Learner *learner)
{
    for (Lesson *lesson; (lesson = heap_pop_until(&learner->alarms, INT64_MAX));)
        g_free(lesson);
    heap_clear(&learner->alarms);
    forest_destroy(learner->forest);
    g_free(learner);
}

/* Where bin 0 begins. Without a guess it holds the waits of 0 alone; with one, the guess is in the
 * middle of the middle bin. */
static double origin_of(const Question *question)
{
    return isnan(question->guess) ? -BIN_WIDTH * (1 - 1e-6)
                                  : question->guess - BIN_WIDTH * (BINS + 1) / 2;
}

static double wait_at_bin(double origin, double bin)
{
    return wait_of_log(origin + bin * BIN_WIDTH);
}

static int bin_of(const Lesson *lesson, double wait)
{
    double bin = (log_of_wait(wait) - lesson->origin) / BIN_WIDTH - 2e-6;
    return (int)CLAMP(bin, 0, BINS - 1);
}

/* A percentile is judged when the job starts or its time passes, whichever is first; waiting for
 * the start would hear of the short waits sooner. Each miss moves the level that is read off. */
static void judge(Learner *learner, Lesson *lesson, double age, bool has_started)
{
    bool is_long = lesson->told.at[P50] > LONG_WAIT;
    double *levels = learner->levels[is_long];
    for (int at = P10; at <= P90; at += P90) {
        bool is_exceeded = age > lesson->told.at[at];
        if (lesson->is_judged[at] || !(is_exceeded || has_started))
            continue;
        lesson->is_judged[at] = true;
        double aim = percentile_level(at);
        double steering = FIRST_STEERING / (1 + learner->judgements[is_long]++ / HALVED_AFTER);
        double step = MAX(steering, STEERING) * (aim - 1 + is_exceeded);
        levels[at] = CLAMP(levels[at] + step, aim / 5, 0.8 + aim / 5);
    }
}

static void set_alarm(Learner *learner, Lesson *lesson, double age)
{
    int bin = bin_of(lesson, age);
    double next = bin + 1 < BINS ? wait_at_bin(lesson->origin, bin + 1) : 2 * age;
    for (int at = P10; at <= P90; at += P90)
        next = lesson->is_judged[at] ? next : MIN(next, lesson->told.at[at]);
    heap_push(&learner->alarms, (int64_t)(lesson->since + MAX(next, age)) + 1, lesson);
}

void learner_advance(Learner *learner, double now)
{
    for (Lesson *lesson; (lesson = heap_pop_until(&learner->alarms, (int64_t)now));) {
        if (!lesson->sample) {
            g_free(lesson);
            continue;
        }
        double age = now - lesson->since;
        forest_raise(learner->forest, lesson->sample, bin_of(lesson, age));
        judge(learner, lesson, age, false);
        set_alarm(learner, lesson, age);
    }
    forest_tend(learner->forest);
}

bool learner_answer(const Learner *learner, const Question *question, Range *range)
{
    Distribution distribution;
    if (!forest_predict(learner->forest, &question->traits, &distribution))
        return false;
    double origin = origin_of(question);
    double median = wait_at_bin(origin, distribution_quantile(&distribution, 0.5));
    const double *levels = learner->levels[round(median) > LONG_WAIT];
    for (int at = 0; at < PERCENTILES; at++)
        range->at[at] =
            round(wait_at_bin(origin, distribution_quantile(&distribution, levels[at])));
    range->at[P10] = MIN(range->at[P10], range->at[P50]);
    range->at[P90] = MAX(range->at[P90], range->at[P50]);
    return true;
}

Lesson *learner_watch(Learner *learner, const Question *question, const Range *told, double since)
{
    Lesson *lesson = g_new(Lesson, 1);
    *lesson = (Lesson){NULL, since, origin_of(question), *told};
    for (int at = 0; at < PERCENTILES; at++)
        lesson->is_judged[at] = told->at[at] < 1; /* no level could have made it earlier */
    lesson->sample =
        forest_add(learner->forest, &question->traits, question->weight, bin_of(lesson, 0));
    set_alarm(learner, lesson, 0);
    return lesson;
}

void learner_finish(Learner *learner, Lesson *lesson, double when, bool has_started)
{
    double wait = MAX(when - lesson->since, 0);
    forest_raise(learner->forest, lesson->sample, bin_of(lesson, wait));
    forest_close(learner->forest, g_steal_pointer(&lesson->sample), has_started);
    judge(learner, lesson, wait, has_started);
}
