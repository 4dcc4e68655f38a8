/* run.h - running one step in a job, from asking for its resources to its last task's end. */
#pragma once

#include "cmd/slurm/step/plan.h"

typedef struct {
    int status;          /* the worst task's wait status */
    bool is_interrupted; /* by a signal to this process */
} StepResult;

/* Runs the step to its end. Fails only if it could not be started. */
bool step_run(MonitorConnection *monitor, StepPlan *plan, StepResult *result, GError **error);
