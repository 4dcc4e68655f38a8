/* run.h - running one step in a job, from asking for room to its last task's end. */
#pragma once

#include "cmd/slurm/step/plan.h"

typedef struct {
    int status;          /* the worst task's wait status */
    bool is_interrupted; /* by a signal to this process */
} StepResult;

/* Fails only if the step could not be started. */
bool step_run(MonitorConnection *monitor, StepPlan *plan, StepResult *result, GError **error);
