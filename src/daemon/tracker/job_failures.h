/* job_failures.h - finding a GPU that answers NVML but fails every job.
 *
 * A GPU whose last job failed quickly is given out last, so a broken script moves on to other GPUs
 * and shows that it fails there too. A GPU is blamed when several jobs in a row have failed quickly
 * on it, similar jobs have not failed all over the machine, and either those work elsewhere or
 * the jobs came from several groups.
 *
 * An array whose later tasks are broken looks the same, and a user can stage it with exit codes.
 * So a GPU is withheld only for a trial period, and few GPUs are on trial at a time. It is withheld
 * until an admin resumes it only if the next job of the same kind worked elsewhere, and a second
 * user's jobs then fail on it too. The last working GPU is never withheld, nor are more than half
 * of them. */
#pragma once

#include "daemon/tracker/state.h"

void job_failures_note(Tracker *tracker, const Job *ended);
void job_end_destroy(void *end);

/* Returns how much a recent failure counts against giving the GPU out, in bytes of outside use. */
double job_failures_penalty(const TrackedGpu *tracked, Duration now);

/* Records an incident for each GPU that fails jobs. */
void job_failures_review(Tracker *tracker, const AlertContext *alerts,
                         const GPtrArray *withholdings);
void job_failures_forget(Tracker *tracker, const char *uuid);
