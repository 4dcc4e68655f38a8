/* state.h - the mirror's memory. Nothing outside engine/slurm includes it.
 *
 * A thread polls Slurm, and the loop stores all of that Poll in one transaction, with the time up
 * to which the accounts have been read. A run is known by its id and submit time, so reading the
 * same twice changes nothing. */
#pragma once

#include "engine/slurm/poll.h"
#include "engine/slurm/queries.h"
#include "engine/state.h"

struct Mirror {
    Engine engine;
    Staleness staleness;
    Policy *file_policy; /* the file's */
    Policy *live;        /* what Slurm has, or else the file's */
    char *user;          /* whom the daemon runs as */
    json_t *config;
    json_t *privacy;       /* see policy/privacy.h */
    bool tracks_gpus;      /* Slurm has them as a TRES */
    GHashTable *held_gpus; /* only the thread of a Poll uses it; see gpus.c */
    bool is_denied;        /* Slurm may hide something from `user` */
    GPtrArray *checks;     /* of the last reconciliation */
    char *config_fault, *accounts_fault;
    GPtrArray *queue;  /* the last SlurmJobs */
    GHashTable *by_id; /* those of them that wait or run */

    Poll *poll; /* under way, or not yet stored */
    bool is_polling, is_stopped, needs_adoption;
    Duration last_began, last_ended, earliest, due, config_due; /* by clock_uptime */
    bool is_hurried, was_hurried_in_vain; /* for a job that somebody asked about */
    Duration last_cost;
    Duration lag;    /* of the cursor */
    Duration window; /* for the next Poll */
    int cancels;     /* that are under way */
    uv_timer_t timer;
};

/* Writes what has changed to the store, rebuilds memory, and notifies the observer. */
void mirror_ingest(Mirror *mirror, Poll *poll);

typedef struct {
    JobNotification notification;
    Job *job;
    Sample totals;
} QueuedNotification;

/* Stores the runs of a Poll, and returns the QueuedNotifications. */
GArray *mirror_store_runs(Mirror *mirror, Poll *poll);

/* Discards what is in memory, and reads it again. `usage`, if given, replaces the stored usage. */
void mirror_restore(Mirror *mirror, const GPtrArray *usage);

/* Makes the scheduler's policy from Slurm's configuration. Returns the old policy, which the caller
 * destroys after mirror_restore. */
Policy *mirror_renew_policy(Mirror *mirror);
