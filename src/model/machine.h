/* machine.h - resources, and the nodes that have them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_GPUS = 64,     /* on one node, so that a set of them is a GpuSet */
    MAX_GPU_TYPES = 6, /* on one node */
    WHOLE_GPU = 1,     /* the amount that one GPU has to give; none is divided */
};

typedef uint64_t GpuSet; /* bit i is the node's i-th GPU */

typedef struct {
    int64_t cpus;
    int64_t memory; /* bytes */
    int64_t gpus;
} Resources;

/* Which of a job's resources are charged. A rule other than BILL_ALL comes from a cluster with
 * Slurm's PriorityFlags MAX_TRES or MAX_TRES_GRES. */
typedef enum { BILL_ALL, BILL_MAX, BILL_MAX_AND_GPUS } BillingRule;

/* What an hour of one CPU, one GPU and one GiB costs. */
typedef struct {
    double cpu, gpu, memory_gb;
    BillingRule rule;
} Billing;

/* What a cap or a node can run out of. */
typedef enum {
    RESOURCE_CPUS,
    RESOURCE_MEMORY,
    RESOURCE_GPUS,
    RESOURCE_JOBS,
    RESOURCE_COUNT
} Resource;

/* Tables by Resource list their entries in this order, and loops stop at RESOURCE_JOBS to leave the
 * number of jobs out. */
G_STATIC_ASSERT(RESOURCE_CPUS == 0 && RESOURCE_MEMORY == 1 && RESOURCE_GPUS == 2 &&
                RESOURCE_JOBS == 3);

typedef struct {
    char *uuid;      /* its identity: the index may change at a reboot */
    char *model;     /* "NVIDIA L40S"; NULL if it was not detected */
    char *type;      /* "l40s", as in --gres=gpu:l40s:1; may be NULL */
    unsigned index;  /* NVML's, which follows the PCI bus */
    unsigned minor;  /* the N of /dev/nvidiaN, in an order of its own */
    char *near_cpus; /* indices into `cpu_order`, as in base/idset.h; NULL if not known */
} Gpu;

typedef struct {
    char *name;
    Resources size;
    Gpu gpus[MAX_GPUS];
    /* The kernel's number for each CPU, with those that share a core or a socket side by side.
     * Only a detected machine has it. */
    unsigned *cpu_order;
} Machine;

static inline Resources resources_add(Resources a, Resources b)
{
    return (Resources){a.cpus + b.cpus, a.memory + b.memory, a.gpus + b.gpus};
}

static inline bool resources_within(Resources amount, Resources max)
{
    return amount.cpus <= max.cpus && amount.memory <= max.memory && amount.gpus <= max.gpus;
}

/* Returns the amount of one resource. For RESOURCE_JOBS that is always 1. */
int64_t resources_get(const Resources *resources, Resource resource);

/* Returns "cpus", "memory", "gpus" or "running_jobs", as in the policy file. */
const char *resource_key(Resource resource);

/* Returns a text such as "4 CPUs", "16G of memory" or "1 GPU". */
char *resource_format(Resource resource, int64_t amount);

/* Returns a text such as "4 CPUs, 16G of memory, 1 GPU". It omits memory and GPUs that are zero. */
char *resources_format(const Resources *resources);

/* Returns the cost of holding `resources` for an hour. */
double resources_cost(const Resources *resources, const Billing *billing);

/* Returns the machine's GPUs of `type`, or all of them for NULL. */
GpuSet machine_gpus_of_type(const Machine *machine, const char *type);

/* Returns whether two names are equal, or some GPU has both. NULL is the type of untyped GPUs. */
bool gpu_types_overlap(const Machine *machine, const char *first, const char *second);

/* Returns the minor numbers of `gpus` as an idset, without the GPUs that are missing. */
char *machine_gpu_minors(const Machine *machine, GpuSet gpus);

static inline GpuSet gpu_set_of(int64_t index)
{
    return UINT64_C(1) << index;
}

static inline int gpu_set_count(GpuSet set)
{
    return __builtin_popcountll(set);
}

/* Returns a deep copy. Its type is `type`, unless that is NULL. */
Gpu gpu_copy(const Gpu *gpu, const char *type);

void machine_clear(Machine *machine);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Machine, machine_clear)
