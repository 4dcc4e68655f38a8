/* gpus.h - the GPUs of jobs, on a Slurm whose AccountingStorageTRES lacks gres/gpu. */
#pragma once

#include "engine/slurm/poll.h"

bool cluster_has_gpus(const Policy *live);

/* Gives their GPUs to the jobs of the queue for which Slurm records none. */
void poll_count_gpus(Poll *poll);
