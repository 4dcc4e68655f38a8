/* outcome.h - what follows from a monitor's news about a run. Each `context` is the LocalEngine. */
#pragma once

#include "engine/local/monitors.h"

EndHandler outcome_on_end;
StuckHandler outcome_on_stuck;
SampleHandler outcome_on_sample;
