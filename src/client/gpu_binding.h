/* gpu_binding.h - --gpu-bind: which of a step's GPUs each of its tasks sees. */
#pragma once

#include "client/job_options.h"
#include "model/machine.h"

typedef enum { BIND_NONE, BIND_PER_TASK, BIND_SINGLE, BIND_MASKS } BindingKind;

enum { MAX_BINDING_MASKS = 256 };

typedef struct {
    BindingKind kind;
    bool is_chosen; /* an option chose it, so --gpus-per-task does not imply another */
    /* The first value is the GPUs per task for BIND_PER_TASK, and the tasks per GPU for
     * BIND_SINGLE. BIND_MASKS has `count` masks, which the tasks take in turn. */
    uint64_t values[MAX_BINDING_MASKS];
    int count;
} GpuBinding;

/* Reads --gpu-bind, or the binding that --ntasks-per-gpu implies. */
bool binding_read(const JobOptions *options, GpuBinding *binding, GError **error);

/* Checks sbatch's or salloc's choice, and leaves it in `*environment` for the job's srun. */
bool binding_pass_on(const JobOptions *options, char ***environment, GError **error);

/* Returns which of the step's `gpu_count` GPUs a task sees. */
GpuSet binding_gpus(const GpuBinding *binding, int64_t task, int64_t gpu_count);
