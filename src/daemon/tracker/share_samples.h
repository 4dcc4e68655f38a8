/* share_samples.h - where every account and user stands, for the record. */
#pragma once

#include "engine/queries.h"
#include "store/metrics.h"

/* ShareSamples, whose names last until the engine's next change. */
GArray *share_samples_take(Engine *engine, Instant now);
