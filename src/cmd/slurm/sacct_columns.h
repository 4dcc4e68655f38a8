/* sacct_columns.h - what sacct and sstat can show of a job or a step. */
#pragma once

#include "cmd/slurm/layout.h"
#include "cmd/slurm/use_columns.h"

typedef struct {
    const JobRow *job_row;
    const Step *step;        /* NULL: the job itself */
    const StepUse *live;     /* what a running step uses now, or NULL */
    const JobFilter *period; /* to truncate times to, or NULL */
    char unit;               /* one of SIZE_UNITS, or 0 */
} SacctRow;

extern const Column sacct_columns[];

/* Its rows are SacctRows. */
CellReader sacct_read;

/* Whether the layout has a column that is computed from the steps of a job. */
bool sacct_needs_steps(const Layout *layout);
