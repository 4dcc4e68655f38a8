/* state.h - the local engine's memory. Nothing outside engine/local includes it.
 *
 * Nothing is launched, stopped or forgotten before the store says so, and memory can be rebuilt
 * from the store and the spool at any moment. A restart, a new policy, a decision and a failed
 * commit are therefore one case: local_restore.
 *
 * A file calls only files on the lines above its own:
 *
 *   state, monitors, environment
 *   waiters, dependencies, placement, drains
 *   jobs                                        the transitions of a job
 *   eligibility, reservation_end
 *   runs, submit, changes
 *   restore
 *   engine                                      the turn: schedule, commit, act */
#pragma once

#include "engine/local/monitors.h"
#include "engine/state.h"

/* A query starts a pass only if the last is this old, so that many squeues cost few passes. */
#define STALE_AFTER (SECOND / 10)

typedef struct Waiters Waiters;

/* A message for the monitor of job `id`, to be sent after the next commit. */
typedef struct {
    int64_t id;
    MonitorCommand command;
    bool is_notice; /* send the job's job_note instead of `command` */
} PendingControl;

/* It asks for a pass when `fd` reports that the clock has moved. */
typedef struct {
    uv_poll_t poll;
    int fd; /* -1 if there is nothing to watch */
} ClockWatch;

struct LocalEngine {
    Engine engine;
    Store *store; /* that of the engine's setup */
    Monitors *monitors;
    Waiters *waiters;
    GHashTable *counts; /* of the jobs that wait or run, by uid */
    GTree *by_name;     /* a set of them, in the order of dependencies_compare_names */
    Instant resume_at;  /* when the drain that a fault of the machine caused ends; or 0 */
    int *cpu_holders;   /* how many jobs have each CPU, by its index in the order of CPUs */

    bool needs_pass, needs_adoption;
    bool needs_commit, owes_pass; /* a new job is to be saved now, and scheduled a moment later */
    Instant next_purge, next_reservation_end;
    Instant balances_saved;
    GArray *controls;        /* PendingControls */
    GArray *spool_to_remove; /* RunNames, for after the next commit */
    bool failing;            /* the last commit failed */
    bool is_disk_full;       /* at the last pass */
    Instant boot_time;       /* as the store has it; 0 if that is not known */
    uv_timer_t timer;
    ClockWatch date_watch, test_clock_watch;
};

static inline const Node *local_node(const LocalEngine *local)
{
    return local->engine.setup.policy->nodes.all->pdata[0];
}

/* Takes ownership of a job that waits or runs. It does not tell the scheduler. */
void local_index(LocalEngine *local, Job *job);

/* Gives ownership of `job` back to the caller. */
void local_unindex(LocalEngine *local, Job *job);

/* Counts the user's jobs that wait or run. */
int local_count_jobs(const LocalEngine *local, uid_t uid);

/* Whether that attempt of a job is running. */
bool local_is_running(LocalEngine *local, RunName run);

/* Sends a running job's monitor its time limit and any stop, after the next commit. */
void local_queue_control(LocalEngine *local, const Job *job);

/* Writes the job_note of a running job to its log, after the next commit. */
void local_queue_notice(LocalEngine *local, const Job *job);

/* Sets the time of the next pass, which may be NEVER. */
void local_wake_at(LocalEngine *local, Instant due);

/* Returns the reservation that the job names if that is closed or over, and otherwise NULL. */
const Reservation *local_ending_reservation(const LocalEngine *local, const Job *job, Instant now);
