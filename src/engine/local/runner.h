/* runner.h - the daemon's side of protocol/launch.h: the launcher, and each job's monitor. */
#pragma once

#include "engine/core.h"
#include "protocol/message.h"

typedef struct Runner Runner;

/* A lost job's outcome has no elapsed time. */
typedef void EndHandler(void *context, int64_t id, const Outcome *outcome);
typedef void StuckHandler(void *context, int64_t id);
typedef void ReadingHandler(void *context, int64_t id, const Reading *reading);

typedef struct {
    EndHandler *on_end;
    StuckHandler *on_stuck;
    ReadingHandler *on_reading;
    void *context;
} RunHandlers;

/* Waits for the launcher to say what it can do, and sets the policy's fence. */
Runner *runner_create(const EngineSetup *setup, RunHandlers handlers);
void runner_destroy(Runner *runner);

const Abilities *runner_abilities(const Runner *runner);

/* After a change of policy. */
void runner_set_fence(Runner *runner);

void runner_start(Runner *runner, const Launch *launch, const Payload *payload);

/* Watches a job that was launched earlier. If it has ended, the handler may be called at once.
 * False if it was never launched. */
bool runner_adopt(Runner *runner, const Job *job);

bool runner_is_connected(const Runner *runner, int64_t id);

/* Does nothing if the job has ended. */
void runner_tell(Runner *runner, int64_t id, Message *message);

/* From the run's folder; empty if it has none. */
GPtrArray *runner_steps(const Runner *runner, const Job *job);

/* Removes the run's folder. Only once its end is in the store. */
void runner_forget(Runner *runner, RunName run);
