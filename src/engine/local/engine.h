/* engine.h - the engine that runs jobs on this server. Its turn is: schedule, commit, then act. */
#pragma once

#include "engine/engine.h"
#include "protocol/launch.h"

Engine *local_create(const EngineSetup *setup);

const KernelFeatures *local_kernel_features(const LocalEngine *local);

/* Whether the job's monitor is there for srun. */
bool local_is_launched(const LocalEngine *local, int64_t id);
