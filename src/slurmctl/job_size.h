/* job_size.h - what Slurm would give a job that has passed `sbatch --test-only`, and bill for it.
 */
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

/* Reads the defaults that apply, with the caller's rights, and writes them into the job: its
 * account, partition, QoS and every value of its request. Appends to `rates` as slurm_bill does.
 */
TestedJob *slurm_size_job(const JobQuestion *question, const char *user, json_t *rates,
                          GError **error);
