/* advice.h - what a job should have asked for, going by what it used. */
#pragma once

#include "base/json.h"
#include "model/vigil.h"

/* A list, each with a "resource", the "option" to use, the "saving" as a fraction of the charge,
 * and a "text". */
json_t *advice_for(const Job *job, const Vigil *vigil, const Billing *billing, Instant now);
