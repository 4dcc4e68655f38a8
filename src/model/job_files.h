/* job_files.h - where a job's standard streams go. */
#pragma once

#include "model/job.h"

/* The absolute path of STDIN_FILENO, STDOUT_FILENO or STDERR_FILENO, with Slurm's defaults and
 * its patterns (%j, %x, %u, %N, %5j, ...) filled in. %N stays until the job has a node. */
char *job_stream_path(const Job *job, int stream);
