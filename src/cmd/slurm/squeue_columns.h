/* squeue_columns.h - what squeue can show of a job, and of a step. */
#pragma once

#include "cmd/slurm/layout.h"

typedef struct {
    const JobRow *job_row;
    const Step *step;
} QueueStep;

typedef struct {
    const Column *column;
    int sign;
} SortKey;

extern const Column queue_columns[], queue_step_columns[];

/* The rows of queue_read are JobRows, and those of queue_read_step are QueueSteps. */
CellReader queue_read, queue_read_step;

/* Compares two pointers to JobRows. `context` is a SortKey. */
int queue_compare(const void *first, const void *second, void *context);
