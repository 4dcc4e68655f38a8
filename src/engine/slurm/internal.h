/* internal.h - what the files of the mirror share. Nothing outside it includes this.
 *
 * A thread takes a Poll at Slurm, and the loop takes it in: all of it in one transaction, with the
 * time up to which the accounts have been read. A run is known by its id and submit time, so
 * reading the same twice changes nothing. */
#pragma once

#include "engine/internal.h"
#include "slurmctl/read_jobs.h"
#include "slurmctl/reconcile.h"
#include "store/mirror.h"

/* The store's notes. */
#define NOTE_CONFIG "setup"
#define NOTE_BASELINE "baseline"
#define NOTE_PRIVACY "privacy"
#define NOTE_CURSOR "cursor"   /* every run that ended before it has been taken in */
#define NOTE_FLOOR "floor"     /* none that ended before it is wanted */
#define NOTE_BEGAN "began"     /* of none that ended before it is anybody told */
#define NOTE_READ_AT "read_at" /* by Fatia's clock; the three above are by Slurm's */

typedef struct {
    Policy *file_policy;
    Decisions *decisions; /* NULL unless the setup is to be read, and kept up */
    json_t *baseline;
    json_t *privacy;  /* a copy of the Mirror's, to be brought up to date */
    const char *user; /* the Mirror's */
    Instant now, cursor;
    Duration window;       /* of history, for one call of sacct */
    int version;           /* 0 until a setup has been read */
    GHashTable *held_gpus; /* the Mirror's; NULL if the cluster has no GPUs */
    bool is_multifactor, tracks_gpus;
    bool had_controller_access, had_accounts_access; /* at the end of the last look */

    Reconciliation reconciliation;
    GPtrArray *queue, *ended; /* Sightings */
    GPtrArray *usage;         /* may be NULL */
    GError *config_fault, *queue_fault, *accounts_fault;
    Instant read_until;   /* the accounts have been read up to here, if it is whole */
    bool is_behind;       /* there is more history to read */
    bool is_whole;        /* a job that is in neither list is unknown to Slurm */
    Duration began, cost; /* by clock_uptime; the second is that of reading the jobs */
} Poll;

typedef struct Mirror {
    Policy *file_policy; /* the file's */
    Policy *live;        /* what Slurm has, or else the file's */
    char *user;          /* whom the daemon runs as */
    json_t *setup;
    json_t *privacy;       /* see policy/privacy.h */
    bool tracks_gpus;      /* Slurm has them as a TRES */
    GHashTable *held_gpus; /* only the thread of a Poll uses it; see gpus.c */
    bool is_denied;        /* Slurm may hide something from `user` */
    GPtrArray *checks;     /* of the last upkeep */
    char *config_fault, *accounts_fault;
    GPtrArray *queue;  /* the last SlurmJobs */
    GHashTable *by_id; /* those of them that wait or run */

    Poll *poll; /* under way, or not yet taken in */
    bool is_polling, is_stopped, needs_adoption;
    Duration last_began, last_ended, rested, due, config_due; /* by clock_uptime */
    bool is_hurried, was_hurried_in_vain; /* for a job that somebody asked about */
    Duration last_cost;
    Duration lag;    /* of the cursor */
    Duration window; /* for the next Poll */
    int cancels;     /* that are under way */
    uv_timer_t timer;
} Mirror;

/* queries.c; these are the Driver's */

Job *mirror_find_parent(Engine *engine, const Job *job, const Condition *condition);
bool mirror_dry_run(Engine *engine, Job *job, GError **error);
void mirror_override_status(Engine *engine, const Job *job, QueueStatus *status);
void mirror_check_health(Engine *engine, GPtrArray *checks);
Viewer *mirror_viewer(Engine *engine, const char *user, uid_t uid);

/* cancel.c; this is the Driver's too */

bool mirror_cancel(Engine *engine, const GPtrArray *jobs, CancelCallback *on_done, void *context,
                   GError **error);

/* gpus.c */

bool mirror_has_gpus(const Mirror *mirror);

/* Gives their GPUs to the jobs of the queue for which Slurm records none. */
void poll_count_gpus(Poll *poll);

/* history.c */

/* Adds the runs that ended from the cursor on, and moves the cursor. It may stop before `now`. */
void poll_read_history(Poll *poll, Instant now, bool is_caught_up);

/* poll.c */

/* It touches nothing but the Poll, and what that points to. */
void poll_run(Poll *poll);
void poll_destroy(Poll *poll);

/* ingest.c */

/* Writes what has changed to the store, rebuilds memory, and tells the observer. */
void mirror_ingest(Engine *engine, Poll *poll);

/* From the store. `usage` takes the place of the stored, unless it is NULL. */
void mirror_restore(Engine *engine, const GPtrArray *usage);

/* Makes the scheduler's policy of the setup. The caller destroys the old, once it has restored. */
Policy *mirror_renew_policy(Engine *engine);

Instant mirror_instant(Store *store, const char *note);
void mirror_set_instant(Store *store, const char *note, Instant instant);

/* runs.c */

typedef struct {
    JobNotification notification;
    Job *job;
    Sample totals;
} QueuedNotification;

/* Stores the runs of a Poll, and returns the QueuedNotifications. */
GArray *mirror_store_runs(Engine *engine, Poll *poll);
