/* read_jobs.h - Slurm's jobs and usage, from squeue, sprio, sacct and sshare. */
#pragma once

#include "model/queue_status.h"

/* A run as Slurm shows it. Its reservation, partition and QoS are in Slurm's words. */
typedef struct {
    Job *job;
    char *reason;
    WaitReason wait;
    Instant expected_start; /* Slurm's own estimate; or 0 */
    double priority;
    bool has_factors;
    Factors factors;
    int64_t asked_gpus; /* in all, by its options; only squeue tells it */
    bool is_stub;       /* sacct has only its user, its account and its end */
    Sample totals;      /* of an ended one, if Slurm measures */
} SlurmJob;

/* The notice of a run that ended by being resized. The next run has that end as submit time, but
 * only in sacct. */
#define RESIZED "it was resized, and went on as another run"

GPtrArray *slurm_jobs_create(void);

/* Gives a job so many GPUs over all its nodes. */
void slurm_job_set_gpus(SlurmJob *slurm_job, int64_t gpus);

/* Adds the jobs that squeue shows, which include those that ended in the last few minutes. */
bool slurm_read_queue(GPtrArray *slurm_jobs, int version, bool with_factors, GError **error);

/* Adds the runs that ended in that period, from sacct. */
bool slurm_read_ended(GPtrArray *slurm_jobs, Instant from, Instant until, GError **error);

/* Returns how many GPUs a running job holds, even if they are no TRES; negative if unknown. */
int64_t slurm_read_held_gpus(int64_t id);

/* Whether the controller has told the accounts of all that has happened. */
bool slurm_is_caught_up(void);

/* Slurm's RawUsage of an account, or of a user in one. */
typedef struct {
    char *account, *user;
    double amount;
} RawUsage;

GPtrArray *slurm_read_usage(GError **error);
