/* engine.h - what only the local engine can say or do. */
#pragma once

#include "engine/engine.h"
#include "protocol/launch.h"

const KernelFeatures *local_kernel_features(const LocalEngine *local);

/* Whether the job's monitor is running, so that srun can connect to it. */
bool local_is_launched(const LocalEngine *local, int64_t id);

/* Returns the active job with that id, after giving `tasks` of an array a record of their own. */
const Job *local_split_array(LocalEngine *local, int64_t id, const char *tasks);

/* Makes any change except an update to a job that waits or runs. That may free the job. */
bool local_change(LocalEngine *local, const Job *job, const Change *change, uid_t by,
                  GError **error);

/* Gives a job the settings of `draft`, a copy that job_edit has changed. */
bool local_edit(LocalEngine *local, const Job *job, Job *draft, GError **error);

/* Requeues a job that has ended recently, or those `tasks` of its record. */
bool local_requeue(LocalEngine *local, int64_t id, const char *tasks, Hold hold, GError **error);
