/* placement.h - which CPUs and GPUs of the machine a job runs on. */
#pragma once

#include "engine/engine.h"

/* Marks every CPU as free. */
void placement_reset(LocalEngine *local);

/* Picks the CPUs of a job that has just started. Writes its node, CPUs and GPUs into the job, in
 * terms that outlast this policy. */
void placement_choose(LocalEngine *local, Job *job);

/* Counts the job as running and takes its CPUs (sign 1), or undoes that (sign -1). */
void placement_occupy(LocalEngine *local, const Job *job, int sign);
