/* job_limits.h - the limits that would keep a job waiting, though Slurm accepts it.
 *
 * `sbatch --test-only` passes a job that GrpJobs=0 or a partition's QoS will never let start. This
 * compares the job with the limits of its associations and QoS, and with their present use. */
#pragma once

#include "base/duration.h"
#include "base/record.h"
#include "policy/policy.h"

/* A job that `sbatch --test-only` has accepted, in Slurm's terms. */
typedef struct {
    char *account, *partition, *qos;
    char *partition_qos; /* may be NULL */
    char *tres;          /* like "cpu=4,mem=1024,gres/gpu=1", with memory in MiB */
    Duration time_limit;
    double billing, usage_factor;
    Duration wait; /* that Slurm expects if jobs run to their limits; negative if it has no date */
    bool enforces_limits, is_safe; /* as AccountingStorageEnforce says */
    bool needs_slurms_estimate;    /* it preempts, or has options that a forecast cannot follow */
    char *busy_license;            /* one that it needs, of which too few are free; or NULL */
} TestedJob;

extern const Field tested_job_fields[];
RECORD_DEFINE_DESTROY(TestedJob, tested_job_destroy, tested_job_fields)

/* The effects are ordered from the least to the most serious. */
typedef enum {
    LIMIT_NONE,
    LIMIT_OWN_USE,   /* the user's running jobs leave too little of a QoS's cap or of a quota */
    LIMIT_OTHER_USE, /* what is in use or used up leaves too little of any other limit */
    LIMIT_UNKNOWN,   /* Slurm did not say */
    LIMIT_TOO_SMALL, /* the job is over it on its own */
} LimitEffect;

typedef struct {
    LimitEffect effect;
    char *description; /* like "MaxTRESPU gres/gpu=3 of QoS gpupart"; or why it is unknown */
} JobLimit;

/* Returns the most serious limit that the job meets. It blocks, and needs an operator's rights.
 * `live` gives the account's parents. An account's values are left out, as they may be private. */
JobLimit slurm_find_job_limit(const TestedJob *job, const char *user, uid_t uid,
                              const Policy *live);
