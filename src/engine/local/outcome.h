/* outcome.h - what follows from a monitor's report about a run. */
#pragma once

#include "engine/local/monitors.h"

EndHandler outcome_on_end;
StuckHandler outcome_on_stuck;
