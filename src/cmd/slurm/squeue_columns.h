/* squeue_columns.h - what squeue can show of a job, and of a step. */
#pragma once

#include "client/client.h"
#include "cmd/slurm/layout.h"

typedef struct {
    const JobRow *job_row;
    const Step *step;
} QueueStep;

typedef struct {
    int field, sign;
} SortKey;

extern const Column queue_columns[], queue_step_columns[];

/* Over JobRow jobs, and over QueueSteps. */
CellReader queue_read, queue_read_step;

/* For an array of JobRow jobs, with a SortKey. */
int queue_compare(const void *first, const void *second, void *context);
