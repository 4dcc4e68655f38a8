/* gpu_binding.h - --gpu-bind: which of a step's GPUs each of its tasks sees. */
#pragma once

#include "client/job_options.h"
#include "model/machine.h"

typedef enum { BIND_NONE, BIND_PER_TASK, BIND_SINGLE, BIND_MASKS } BindingKind;

enum { MAX_BINDING_MASKS = 256 };

typedef struct {
    BindingKind kind;
    bool is_chosen; /* by an option, so that --gpus-per-task does not imply another */
    /* GPUs for each task; tasks for each GPU; or `count` masks, which the tasks take in turn. */
    uint64_t figures[MAX_BINDING_MASKS];
    int count;
} Binding;

/* Of --gpu-bind, or else of --ntasks-per-gpu. */
bool binding_read(const JobOptions *options, Binding *binding, GError **error);

/* Checks sbatch's or salloc's choice, and leaves it in `*environment` for the job's srun. */
bool binding_pass_on(const JobOptions *options, char ***environment, GError **error);

/* Over the step's `gpu_count` GPUs. */
GpuSet binding_gpus(const Binding *binding, int64_t task, int64_t gpu_count);
