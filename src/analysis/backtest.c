#include "analysis/backtest.h"

#include "base/heap.h"
#include "base/sort.h"
#include "forecast/log_features.h"
#include "forecast/score.h"

enum { RECENT_STARTS = 100, MIN_RECENT = 20, DEFAULT_LIMIT = 86400, LEARNER_CAPACITY = 40000 };

/* The baseline forecasts from the waits of the last jobs that started. */
typedef struct {
    double waits[RECENT_STARTS];
    size_t count;
} RecentWaits;

/* A job that waits or runs. */
typedef struct {
    const Run *run;
    QueuedJob *queued;
    OpenExample *example; /* while it waits */
} ActiveRun;

typedef struct {
    const Log *log;
    LogFeatures *log_features;
    Learner *learner;
    Heap events;         /* each ActiveRun, by when it next changes */
    GHashTable *recents; /* by GroupStats */
} Backtest;

static RecentWaits *recent_of(Backtest *backtest, GroupStats *group)
{
    RecentWaits *recent = g_hash_table_lookup(backtest->recents, group);
    if (!recent)
        g_hash_table_insert(backtest->recents, group, recent = g_new0(RecentWaits, 1));
    return recent;
}

static Range recent_range(Backtest *backtest, const QueuedJob *queued)
{
    RecentWaits recent = *recent_of(backtest, queued->groups[GROUP_SHAPE]);
    if (recent.count < MIN_RECENT)
        recent = *recent_of(backtest, queued->groups[GROUP_ALL]);
    size_t count = MIN(recent.count, RECENT_STARTS);
    sort_doubles(recent.waits, count);
    return (Range){
        {recent.waits[count / 10], recent.waits[count / 2], recent.waits[count * 9 / 10]}};
}

static void remember_wait(Backtest *backtest, GroupStats *group, double wait)
{
    RecentWaits *recent = recent_of(backtest, group);
    recent->waits[recent->count++ % RECENT_STARTS] = wait;
}

static double calendar_time(const Backtest *backtest, Seconds time)
{
    return (double)log_instant(backtest->log, time) / SECOND;
}

/* Events of one second keep the order of their jobs, whatever else is in the heap. */
static void schedule_event(Backtest *backtest, ActiveRun *active, Seconds time)
{
    int64_t index = active->run - (const Run *)backtest->log->runs->data;
    heap_push(&backtest->events, time == NOT_KNOWN ? INT64_MAX : time << 28 | index % (1 << 28),
              active);
}

static void handle_event(Backtest *backtest, ActiveRun *active)
{
    const Run *run = active->run;
    QueuedJob *queued = active->queued;
    if (!active->example) {
        log_features_end(backtest->log_features, queued, calendar_time(backtest, run->end));
        g_free(active);
        return;
    }
    bool has_started = run->start != NOT_KNOWN;
    double now = calendar_time(backtest, has_started ? run->start : run->end);
    learner_finish(backtest->learner, g_steal_pointer(&active->example), now, has_started);
    if (!has_started) {
        log_features_withdraw(queued);
        g_free(active);
        return;
    }
    remember_wait(backtest, queued->groups[GROUP_ALL], now - queued->submit);
    remember_wait(backtest, queued->groups[GROUP_SHAPE], now - queued->submit);
    log_features_start(backtest->log_features, queued, now);
    schedule_event(backtest, active, run->end);
}

static Range exactly(double wait)
{
    return (Range){{round(wait), round(wait), round(wait)}};
}

static void arrive(Backtest *backtest, const Run *run, Forecasts *forecasts)
{
    int64_t machine = backtest->log->machine.cpus;
    Arrival arrival = {
        {(double)CLAMP(run->cpus, 1, machine ? machine : MAX_LOG_CPUS), (double)run->gpus},
        (double)(run->limit > 0 ? run->limit : DEFAULT_LIMIT),
        calendar_time(backtest, run->submit),
        run->user,
        g_str_hash(log_name(backtest->log, run->partition)),
        g_str_hash(log_name(backtest->log, run->qos))};
    LearnerInput input;
    Expectation expected;
    QueuedJob *queued = log_features_submit(backtest->log_features, &arrival, &input, &expected);
    forecasts->by[METHOD_ZERO] = exactly(0);
    forecasts->by[METHOD_RECENT] = recent_range(backtest, queued);
    forecasts->by[METHOD_EASY_REQUESTED] = exactly(expected.by_limits);
    forecasts->by[METHOD_EASY_PREDICTED] = exactly(expected.by_past_runs);
    Range *range = &forecasts->by[METHOD_FOREST];
    learner_advance(backtest->learner, arrival.submit);
    if (!learner_predict(backtest->learner, &input, range))
        *range = exactly(expected.by_past_runs);

    Seconds leaves = run->start != NOT_KNOWN ? run->start : run->end;
    if (leaves == NOT_KNOWN && run->state != JOB_PENDING) { /* It left at an unknown time. */
        log_features_withdraw(queued);
        return;
    }
    OpenExample *example = learner_watch(backtest->learner, &input, range, arrival.submit);
    schedule_event(backtest, NEW(ActiveRun, run, queued, example),
                   leaves == NOT_KNOWN ? leaves : MAX(leaves, run->submit));
}

void backtest_log(const Log *log, Forecasts *forecasts, Progress *progress)
{
    g_autoptr(LogFeatures) log_features =
        log_features_create((Size){(double)log->machine.cpus, (double)log->machine.gpus});
    g_autoptr(Learner) learner = learner_create(LEARNER_CAPACITY);
    g_autoptr(GHashTable) recents = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Backtest backtest = {log, log_features, learner, .recents = recents};
    FOR_EACH_RUN(run, log) {
        if (run->submit == NOT_KNOWN)
            continue;
        for (ActiveRun *next; (next = heap_pop_until(&backtest.events, (run->submit << 28) - 1));)
            handle_event(&backtest, next);
        arrive(&backtest, run, &forecasts[run_index]);
        if (progress)
            progress("Forecasting", run_index, log->runs->len);
    }
    for (ActiveRun *left; (left = heap_pop_until(&backtest.events, INT64_MAX));)
        g_free(left);
    heap_clear(&backtest.events);
}

static bool can_be_scored(const Run *run)
{
    return run_has_wait(run) && run->length >= 0;
}

json_t *backtest_report(const Log *log, const Forecasts *forecasts, Method count)
{
    static const char *const names[] = {
        "zero", "recent", "easy_requested", "easy_predicted", "forest", "simulation", "combined",
    };
    int64_t ran = 0;
    FOR_EACH_RUN(run, log)
        ran += can_be_scored(run);
    json_t *methods = json_object();
    for (Method method = 0; method < count; method++) {
        Score score = {0};
        int64_t warming_up = ran / 2;
        FOR_EACH_RUN(run, log)
            if (can_be_scored(run) && warming_up-- <= 0)
                score_add(&score, &forecasts[run_index].by[method],
                          (double)(run->start - run->submit));
        json_object_set_new(methods, names[method], score_to_json(&score));
    }
    return JSON_OF({"jobs_scored", json_integer(ran - ran / 2)}, {"methods", methods});
}
