/* cancel.h - running scancel, while the loop goes on. */
#pragma once

#include "engine/engine.h"

/* The first `count` jobs were cancelled. `failure` is NULL if that is all of them. */
typedef void CancelCallback(void *context, guint count, const GError *failure);

/* Starts scancel. Unless that fails, `on_done` is called later, at the latest in engine_destroy.
 * What it writes to the store is part of the next commit. */
bool mirror_cancel(Mirror *mirror, const GPtrArray *jobs, CancelCallback *on_done, void *context,
                   GError **error);
