/* file_patterns.h - where a job's standard streams go. */
#pragma once

#include "model/step.h"

/* Returns the absolute path of STDIN_FILENO, STDOUT_FILENO or STDERR_FILENO for the job's script,
 * with Slurm's defaults. */
char *job_stream_path(const Job *job, int stream);

/* Fills in %j, %x, %u, %N, %5j and the rest, for one task of a step, and makes the path absolute.
 * %N stays until the job has a node. A backslash anywhere turns patterns off. */
char *job_expand_path(const Job *job, int64_t step, int64_t task, const char *pattern);
