/* gpu_types.h - the names of a kind of GPU.
 *
 * A card of the model "NVIDIA A100-SXM4-80GB" has three names: its family, a100; its family
 * and memory, a100_80gb; and Slurm's spelling, nvidia_a100-sxm4-80gb. Its type is the first of
 * these that no other model on its node has, unless the policy gives it a name of its own. */
#pragma once

#include "model/machine.h"

/* Gives each GPU that has a model its type. */
void gpu_types_assign(Machine *machine);

/* Gives longer types to different models that share their family's name as their type. It changes
 * nothing if the machine would then have more than MAX_GPU_TYPES. */
void gpu_types_split(Machine *machine);

/* Returns the GPUs that also have the name `name`, which is no GPU's type. The scheduler cannot
 * choose among the cards of one type, so a type is included only if all its cards have the name. */
GpuSet gpu_types_find_alias(const Machine *machine, const char *name);
