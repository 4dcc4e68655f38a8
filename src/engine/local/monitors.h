/* monitors.h - the daemon's side of protocol/launch.h: the launcher, and each job's monitor. */
#pragma once

#include "engine/local/engine.h"
#include "protocol/message.h"

typedef struct Monitors Monitors;

/* A lost job's outcome has no elapsed time. */
typedef void EndHandler(LocalEngine *local, int64_t id, const Outcome *outcome);
typedef void StuckHandler(LocalEngine *local, int64_t id);

/* Waits for the launcher to say what it can do, and sets the policy's fence. */
Monitors *monitors_create(LocalEngine *local, EndHandler *on_end, StuckHandler *on_stuck);
void monitors_destroy(Monitors *monitors);

/* Sets the fence again, after a change of policy. */
void monitors_set_fence(Monitors *monitors);

void monitors_start(Monitors *monitors, const Launch *launch, const Payload *payload);

/* Watches a job that was launched earlier. If it has ended, the handler may be called at once.
 * Returns false if it was never launched. */
bool monitors_adopt(Monitors *monitors, const Job *job);

/* Sends a record to the job's monitor. It does nothing if the job has ended. */
void monitors_send(Monitors *monitors, int64_t id, MessageKind kind, const Field *fields,
                   const void *record);

/* Reads the Steps from the run's folder. The array is empty if there is no folder. */
GPtrArray *monitors_steps(Engine *engine, const Job *job);

/* Removes the run's folder. Its end must be in the store first. */
void monitors_remove_spool(Monitors *monitors, RunName run);
