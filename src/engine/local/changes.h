/* changes.h - what people do to jobs. */
#pragma once

#include "engine/engine.h"

/* Like engine_find, but first gives `tasks` of an array a record of their own, if they share one.
 */
const Job *local_split_array(LocalEngine *local, int64_t id, const char *tasks);

/* Makes any change but an update to a job that waits or runs. The job may be freed by it. */
bool local_change(LocalEngine *local, const Job *job, const Change *change, uid_t by,
                  GError **error);

/* Gives a job the settings of `draft`, a copy that job_edit has changed. */
bool local_edit(LocalEngine *local, const Job *job, Job *draft, GError **error);

/* Requeues a job that has ended recently, or those `tasks` of its record. */
bool local_requeue(LocalEngine *local, int64_t id, const char *tasks, Hold hold, GError **error);
