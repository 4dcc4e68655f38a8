/* job_size.h - what Slurm would give and bill a job that has passed `sbatch --test-only`. */
#pragma once

#include "model/job.h"
#include "slurmctl/job_limits.h"
#include "slurmctl/test_only.h"

/* A job as it was asked for, and what Slurm said of it. */
typedef struct {
    JobSpec *spec;
    const char *gres, *licenses; /* as they were typed; may be NULL */
    const SlurmTest *test;
} JobQuestion;

/* `tres` is an object of amounts by Slurm's names, with "mem" in MiB. `weights` is a partition's
 * TRESBillingWeights, and `flags` is PriorityFlags; either may be "".
 *
 * Returns the billing of an hour, cut to a whole number as in sacct. Appends to `rates` an object
 * for each TRES that has a weight: its "tres", "amount" and "rate", with memory in GiB, and whether
 * it is "counted". Under MAX_TRES only the most expensive of a node's TRES is counted. */
double slurm_bill(const json_t *tres, const char *weights, const char *flags, json_t *rates);

/* Reads the defaults that apply, with the caller's rights, and writes them into the job: its
 * account, partition, QoS and whole request. Appends to `rates` as slurm_bill does. */
TestedJob *slurm_size_job(const JobQuestion *question, const char *user, json_t *rates,
                          GError **error);
