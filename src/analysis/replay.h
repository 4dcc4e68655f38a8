/* replay.h - the scheduler, driven by a log's arrivals and run times. */
#pragma once

#include "base/json.h"
#include "joblog/log.h"
#include "sched/sched.h"

/* What became of one run. Times are the log's. */
typedef struct {
    bool is_replayed;    /* the log gives its arrival, size and run time */
    Seconds start, end;  /* NOT_KNOWN if it was refused, or never started */
    const char *account; /* the policy's */
    const char *refusal;
    double billing;
    double contended; /* seconds of its run in which several groups had jobs waiting */
} ReplayResult;

typedef struct {
    const Log *log;
    const Policy *policy;
    ReplayResult *results; /* one for each run */
    GStringChunk *texts;
} Replay;

/* Works like policy_read, but adds the log's machine if the policy has no nodes, and the log's
 * users that it does not name. A NULL `text` gives the default policy. */
Policy *replay_read_policy(const Log *log, const char *path, const GString *text,
                           GPtrArray **problems);

/* An observer sees each job when it is accepted, starts and ends, and the scheduler after each
 * pass. A job's id is the index of its run in the log, plus 1. */
typedef struct {
    void (*on_job)(void *context, const Job *job);
    void (*on_pass)(void *context, Sched *sched, Instant now);
    void *context;
} ReplayObserver;

/* The policy must come from replay_read_policy. `observer` and `progress` may be NULL. */
Replay *replay_run(const Log *log, const Policy *policy, const ReplayObserver *observer,
                   Progress *progress);
void replay_destroy(Replay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replay, replay_destroy)

/* Returns what came of a replay. */
json_t *replay_report(const Replay *replay);

/* Returns the "waits" and "slowdown" in the log itself, of the runs that can be replayed. */
json_t *replay_report_recorded(const Log *log);

/* Says who gains and who loses under `second`, over the jobs that ran in both replays. */
json_t *replay_report_change(const Replay *first, const Replay *second);

/* Whether the policy gives the memory of every node. */
bool replay_counts_memory(const Policy *policy);

static inline bool run_can_be_replayed(const Run *run)
{
    return run->submit != NOT_KNOWN && run->length >= 0 && run->cpus > 0;
}
