/* internal.h - what the files of the local engine share. Nothing outside it includes this.
 *
 * Nothing is launched, stopped or forgotten before the store says so, and memory can be rebuilt
 * from the store and the spool at any moment. A restart, a new policy, a decision and a failed
 * commit are therefore one case: local_restore. */
#pragma once

#include "engine/local/clock_step.h"
#include "engine/local/monitors.h"

typedef struct EligibilityIndex EligibilityIndex;

/* An order, and the job whose monitor it is for. */
typedef struct {
    int64_t id;
    MonitorCommand order;
    bool is_notice; /* the job's job_note, instead */
} PendingControl;

typedef struct Local {
    Monitors *monitors;
    EligibilityIndex *eligibility_index;
    GHashTable *counts; /* of the jobs that wait or run, by uid */
    GTree *by_name;     /* a set of them, in the order of dependencies_compare_names */
    Instant resume_at;  /* when the pause that a fault of the machine caused ends; or 0 */
    int *cpu_holders;   /* how many jobs have each place in the order of CPUs */

    bool needs_pass, needs_adoption;
    bool needs_commit, owes_pass; /* see local_put_off_pass */
    Instant next_purge, next_reservation_end;
    Instant balances_saved;
    GArray *controls, *spool_to_remove; /* Errands and RunNames, for after the next commit */
    bool failing;                       /* the last commit did */
    bool is_disk_full;                  /* at the last pass */

    ClockStepWatch *date;
    uv_timer_t timer;
    uv_poll_t clock;
    int clock_fd;
} Local;

/* engine.c */

/* In place of the pass that a new job calls for: has it saved in this turn, and leaves the pass
 * for a moment later or for the next question. */
void local_put_off_pass(Engine *engine);

/* jobs.c */

/* Takes over a job that waits or runs. The first is for one that the scheduler has already. */
void local_index(Engine *engine, Job *job);
void local_add(Engine *engine, Job *job, Instant now);

/* Changes a job, in memory and in the store's open transaction. One that ends is freed. */
bool local_apply(Engine *engine, Job *job, const JobEvent *event, GError **error);

/* Has a running job's monitor told of its limit, and of any stop. */
void local_queue_control(Engine *engine, const Job *job);

/* Returns the record that stands for just `tasks` of the job's: a new one, unless that is all. */
Job *local_split_array(Engine *engine, Job *job, const char *tasks);

/* Queues the next attempt of a job that has ended. */
void local_requeue(Engine *engine, Job *job, Hold hold, Instant now);

/* This and the others without a comment are the Driver's. */
bool local_import(Engine *engine, Job *job, const char *source);
bool local_dry_run(Engine *engine, Job *job, GError **error);

EndHandler local_on_end;
StuckHandler local_on_stuck;
SampleHandler local_on_sample;

/* changes.c */

bool local_change(Engine *engine, const Job *job, const Change *change, uid_t by, GError **error);

/* Starts no job for a while, after the machine has failed to launch one; and starts them again. */
void local_back_off(Engine *engine, const char *fault, Instant now);
void local_resume_if_due(Engine *engine, Instant now);

/* eligibility.c */

EligibilityIndex *eligibility_create(void);
void eligibility_destroy(EligibilityIndex *eligibility_index);

/* Has the next review look at a job's own begin time, deadline and dependency. */
void eligibility_mark_dirty(EligibilityIndex *eligibility_index, const Job *job);

/* Has it look at the jobs that wait for one that has just started, changed or ended. */
void eligibility_wake_dependents(Engine *engine, const Job *job);

/* Opens and shuts gates, and ends the jobs that can never start and have asked for that. */
void eligibility_update(Engine *engine, Instant now);

/* Sets the gate of a job that is only being tried, as a review would. */
void eligibility_predict(Engine *engine, Job *job, Instant now);

Instant eligibility_next_alarm(const EligibilityIndex *eligibility_index);

/* reservation_end.c */

/* Has the next review look at the reservation that a job names, if that is closed or over. */
void reservation_end_mark_dirty(Engine *engine, const Job *job, Instant now);

/* Tells the jobs whose reservation is closed or over, and moves those that wait to the ordinary
 * queue. */
void reservation_end_update(Engine *engine, Instant now);

/* dependencies.c */

typedef enum { CONDITION_WAITS, CONDITION_MET, CONDITION_FAILED } ConditionState;

/* One that waits may change with the job `id` (with `task`, as in Condition), or at `time`. */
typedef struct {
    ConditionState state;
    int64_t id, task;
    Instant time;
} ConditionResult;

Job *dependencies_find_parent(Engine *engine, const Job *job, const Condition *condition);
int dependencies_compare_names(const void *first, const void *second);

ConditionResult dependencies_evaluate(Engine *engine, const Job *job, const Condition *condition,
                                      Instant now);

/* Checks a new or edited job's dependency, and rewrites it in its usual form. */
bool dependencies_check(Engine *engine, Job *job, GError **error);

/* Decides aftercorr for those of a job's tasks whose counterparts have ended: `ended`, or for
 * NULL all that have. */
void dependencies_pair_tasks(Engine *engine, Job *job, const Job *ended);

/* placement.c */

void placement_reset(Engine *engine);

/* Picks the CPUs of a job that has just started, and writes down where it sits, in terms that
 * outlast this policy. */
void placement_choose(Engine *engine, Job *job);

/* Counts the job as running and takes its CPUs (sign 1), or undoes that (sign -1). */
void placement_hold(Engine *engine, const Job *job, int sign);

/* Has the launcher start a job that is on disk as started. */
void local_launch(Engine *engine, const Job *job);

/* restore.c */

/* Throws away what is in memory, and reads it again. */
void local_restore(Engine *engine);

/* Finds out what became of the running jobs. That changes them, so it is left to the next pass. */
void local_adopt(Engine *engine);
