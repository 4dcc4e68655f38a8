/* cancel.h - running scancel, while the loop goes on. */
#pragma once

#include "engine/engine.h"

/* `count` says how many of the jobs, from the first, were cancelled. `failure` is NULL if all were.
 */
typedef void CancelCallback(void *context, guint count, const GError *failure);

/* Unless this fails, the loop calls `on_done` later, at the latest in engine_destroy. What that
 * writes to the store is part of the next commit. */
bool mirror_cancel(Mirror *mirror, const GPtrArray *jobs, CancelCallback *on_done, void *context,
                   GError **error);
