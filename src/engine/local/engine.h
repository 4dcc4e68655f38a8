/* engine.h - what only the local engine can say about this server. */
#pragma once

#include "engine/engine.h"
#include "protocol/launch.h"

const KernelFeatures *local_kernel_features(const LocalEngine *local);

/* Whether the job's monitor is running, so that srun can connect to it. */
bool local_is_launched(const LocalEngine *local, int64_t id);
