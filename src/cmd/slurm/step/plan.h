/* plan.h - a step as srun or salloc wants it, and the variables that its tasks get. */
#pragma once

#include "client/gpu_binding.h"
#include "cmd/slurm/step/monitor_client.h"
#include "cmd/slurm/step/streams.h"

typedef struct {
    char **argv;
    char **environment; /* owned; the job's variables are in it */
    char *work_dir;     /* owned */
    char *limits;       /* owned; as in os/rlimits.h */
    StepRequest request;
    GpuBinding binding;
    StreamChoice streams;
    bool wants_terminal, kills_on_failure, is_quiet;
    Duration timeout;        /* for other steps to free their CPUs and GPUs, or NEVER */
    Duration time_limit;     /* 0: the job's */
    Duration straggler_wait; /* after the first task ends; 0: for ever */
} StepPlan;

/* Adds what all the step's tasks share to `plan->environment`. */
void plan_add_variables(StepPlan *plan, const MonitorConnection *monitor, const StepGrant *grant);

/* Returns the variables that one task gets in addition. */
char **plan_task_variables(const StepPlan *plan, const MonitorConnection *monitor,
                           const StepGrant *grant, int64_t task);

void plan_clear(StepPlan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StepPlan, plan_clear)
