/* poll.h - one reading of Slurm's configuration, queue and accounts, on a thread of its own. */
#pragma once

#include "slurmctl/read_jobs.h"
#include "slurmctl/reconcile.h"

typedef struct {
    Policy *file_policy;
    Decisions *decisions; /* NULL unless the configuration is to be read and reconciled */
    json_t *baseline;
    json_t *privacy;  /* a copy of the Mirror's, to be brought up to date */
    const char *user; /* the Mirror's */
    Instant now, cursor;
    Duration window;       /* of history, for one call of sacct */
    int version;           /* 0 until the configuration has been read */
    GHashTable *held_gpus; /* the Mirror's; NULL if the cluster has no GPUs */
    bool is_multifactor, tracks_gpus;
    bool had_controller_access, had_accounts_access; /* at the end of the last poll */

    Reconciliation reconciliation;
    GPtrArray *queue, *ended; /* SlurmJobs */
    GPtrArray *usage;         /* may be NULL */
    GError *config_fault, *queue_fault, *accounts_fault;
    Instant read_until;   /* the accounts have been read up to here, if it is whole */
    bool is_behind;       /* there is more history to read */
    bool is_whole;        /* a job that is in neither list is unknown to Slurm */
    Duration began, cost; /* when reading the jobs began, by clock_uptime, and how long it took */
} Poll;

/* Reads Slurm. It touches nothing except the Poll and what that points to. */
void poll_run(Poll *poll);
void poll_destroy(Poll *poll);

/* Adds the runs that ended from the cursor on, and moves the cursor. It may stop before `now`. */
void poll_read_history(Poll *poll, Instant now, bool is_caught_up);

bool cluster_has_gpus(const Policy *live);

/* Gives their GPUs to the jobs of the queue for which Slurm records none. */
void poll_count_gpus(Poll *poll);
