/* poll.h - one reading of Slurm's setup, queue and accounts, on a thread of its own. */
#pragma once

#include "slurmctl/read_jobs.h"
#include "slurmctl/reconcile.h"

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
    GPtrArray *queue, *ended; /* SlurmJobs */
    GPtrArray *usage;         /* may be NULL */
    GError *config_fault, *queue_fault, *accounts_fault;
    Instant read_until;   /* the accounts have been read up to here, if it is whole */
    bool is_behind;       /* there is more history to read */
    bool is_whole;        /* a job that is in neither list is unknown to Slurm */
    Duration began, cost; /* by clock_uptime; the second is that of reading the jobs */
} Poll;

/* It touches nothing but the Poll, and what that points to. */
void poll_run(Poll *poll);
void poll_destroy(Poll *poll);
