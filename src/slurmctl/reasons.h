/* reasons.h - what Slurm's one word for a wait means. */
#pragma once

#include "model/decisions.h"
#include "slurmctl/read_jobs.h"

/* Returns WAIT_OTHER_RULE for a reason that the scheduler does not simulate. */
WaitReason slurm_wait(const char *reason);

/* Puts Slurm's wait in place of the scheduler's. If the scheduler does not know the obstacle that
 * Slurm names, the wait is WAIT_OTHER_RULE, and so the job gets no forecast. */
void slurm_correct_wait(QueueStatus *status, const SlurmJob *job, const Decisions *decisions,
                        Instant now);

/* Explains Slurm's reason in a sentence. */
char *slurm_explain(const char *reason);
