/* jobs.h - the mirror's answers about one job, for its Driver. */
#pragma once

#include "engine/queries.h"

Job *mirror_find_parent(Engine *engine, const Job *job, const Condition *condition);

/* It leaves the job's billing alone, since the caller has that from Slurm. */
bool mirror_dry_run(Engine *engine, Job *job, GError **error);

void mirror_override_status(Engine *engine, const Job *job, QueueStatus *status);
