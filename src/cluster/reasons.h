/* reasons.h - what Slurm's one word for a wait means. */
#pragma once

#include "model/standing.h"

/* WAIT_OTHER_RULE for one that the scheduler does not simulate. */
Wait slurm_wait(const char *reason);

/* A sentence. */
char *slurm_explain(const char *reason);
