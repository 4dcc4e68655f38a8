/* environment.h - the variables that a job starts with. */
#pragma once

#include "policy/policy.h"

/* The submitter's variables, with Slurm's for this job in place of those of any enclosing job. */
char **environment_for_job(const Policy *policy, const Job *job, const Payload *payload,
                           const char *socket_path);
