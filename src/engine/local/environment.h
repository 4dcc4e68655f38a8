/* environment.h - the variables that a job starts with. */
#pragma once

#include "engine/engine.h"

/* Returns Slurm's variables for a job, for environment_overlay to put in place of any enclosing
 * job's. `is_filtered` says that it can open no GPU but its own. */
char **environment_for_job(const EngineSetup *setup, const Job *job, const Payload *payload,
                           bool is_filtered);
