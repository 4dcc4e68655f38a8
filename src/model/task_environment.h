/* task_environment.h - the last changes to the environment of a script or of a step's task. */
#pragma once

/* The start of the name of each job's TMPDIR. */
#define JOB_TMPDIR_PREFIX "fatia-"

/* Sets SLURM_TASK_PID to the caller's pid, removes the variables that a logout would break, and has
 * Apptainer mount the job's TMPDIR. Takes ownership of `environment`. */
char **task_environment_finish(char **environment);
