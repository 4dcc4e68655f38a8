/* gpu_health.h - withholding GPUs, and giving them back.
 *
 * A withheld GPU has one stored cause, and the cause says how it ends (model/gpus.h). A condition
 * is worked out anew from each result. An incident is seen once, and lasts through the store. Each
 * review makes the store agree with both, so what a failed commit loses is written again. */
#pragma once

#include "daemon/tracker/state.h"

/* Updates a GPU's condition. Its `outside_use` must have been set from the same result. */
void health_take_result(Tracker *tracker, const GpuResult *result);
void health_take_silence(TrackedGpu *tracked, const Gpu *gpu, Duration silence);

/* Logs the Xids of a result, and records an incident for those that show a hardware fault. */
void health_take_xids(Tracker *tracker, const AlertContext *alerts, const GpuResult *result);

/* Whether more results are needed to withhold the GPU or to give it back. */
bool health_is_in_doubt(const TrackedGpu *tracked);

/* Writes why a GPU is withheld. CAUSE_NONE gives it back. */
void health_set_cause(Tracker *tracker, const Gpu *gpu, GpuFault fault, Instant now);

/* Withholds GPUs and gives them back, in the open transaction. */
void health_review(Tracker *tracker, const AlertContext *alerts);
