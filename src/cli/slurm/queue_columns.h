/* queue_columns.h - what squeue can show of a job, and of a step. */
#pragma once

#include "cli/client.h"
#include "cli/slurm/layout.h"

typedef struct {
    const Listed *listed;
    const Step *step;
} QueueStep;

typedef struct {
    int fact, sign;
} SortKey;

extern const Column queue_columns[], queue_step_columns[];

/* Over Listed jobs, and over QueueSteps. */
CellReader queue_read, queue_read_step;

/* For an array of Listed jobs, with a SortKey. */
int queue_compare(const void *first, const void *second, void *context);
