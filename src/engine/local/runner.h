/* runner.h - the daemon's side of protocol/launch.h: the launcher, and each job's monitor. */
#pragma once

#include "engine/engine.h"
#include "protocol/launch.h"

typedef struct Runner Runner;

/* A lost job's outcome has no elapsed time. */
typedef void EndHandler(void *context, int64_t id, const Outcome *outcome);

Runner *runner_create(const EngineSetup *setup, EndHandler *on_end, void *context);
void runner_destroy(Runner *runner);

void runner_start(Runner *runner, const Launch *launch, const Payload *payload);

/* Watches a job that was launched earlier. If it has ended, the handler is called at once.
 * False if it was never launched. */
bool runner_adopt(Runner *runner, int64_t id);

/* Has the monitor send TERM, then KILL. Does nothing if the job has ended. */
void runner_stop(Runner *runner, int64_t id);

/* Removes the job's folder. Only once its end is in the store. */
void runner_forget(Runner *runner, int64_t id);
