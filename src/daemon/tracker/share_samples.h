/* share_samples.h - the share, use and factor of every account and user at one moment. */
#pragma once

#include "engine/queries.h"
#include "store/metrics.h"

/* Returns ShareSamples that own their names, so that a thread can read them. */
GArray *share_samples_take(Engine *engine, Instant now);
