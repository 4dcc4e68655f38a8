/* monitors.h - the daemon's side of protocol/launch.h: the launcher, and each job's monitor. */
#pragma once

#include "engine/engine.h"
#include "protocol/launch.h"
#include "protocol/message.h"

typedef struct Monitors Monitors;

/* A lost job's outcome has no elapsed time. */
typedef void EndHandler(void *context, int64_t id, const Outcome *outcome);
typedef void StuckHandler(void *context, int64_t id);
typedef void SampleHandler(void *context, int64_t id, const Sample *sample);

typedef struct {
    EndHandler *on_end;
    StuckHandler *on_stuck;
    SampleHandler *on_sample;
    void *context;
} RunHandlers;

/* Waits for the launcher to say what it can do, and sets the policy's fence. */
Monitors *monitors_create(const EngineSetup *setup, RunHandlers handlers);
void monitors_destroy(Monitors *monitors);

const KernelFeatures *monitors_kernel_features(const Monitors *monitors);

/* After a change of policy. */
void monitors_set_fence(Monitors *monitors);

void monitors_start(Monitors *monitors, const Launch *launch, const Payload *payload);

/* Watches a job that was launched earlier. If it has ended, the handler may be called at once.
 * False if it was never launched. */
bool monitors_adopt(Monitors *monitors, const Job *job);

bool monitors_is_connected(const Monitors *monitors, int64_t id);

/* Does nothing if the job has ended. */
void monitors_send(Monitors *monitors, int64_t id, Message *message);

/* From the run's folder; empty if it has none. */
GPtrArray *monitors_steps(const Monitors *monitors, const Job *job);

/* Removes the run's folder. Only once its end is in the store. */
void monitors_remove_spool(Monitors *monitors, RunName run);
