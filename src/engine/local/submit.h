/* submit.h - accepting a new job. */
#pragma once

#include "engine/engine.h"

/* Takes ownership of `job`, and returns its id. Returns 0 if the job is refused. */
int64_t local_submit(LocalEngine *local, Job *job, const Payload *payload, GError **error);

/* Fills in the job as local_submit would, but keeps nothing. */
bool local_dry_run(Engine *engine, Job *job, GError **error);
