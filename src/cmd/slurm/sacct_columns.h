/* sacct_columns.h - what sacct and sstat can show of a job or a step. */
#pragma once

#include "client/client.h"
#include "cmd/slurm/layout.h"
#include "cmd/slurm/use_columns.h"

typedef struct {
    const JobRow *job_row;
    const Step *step;        /* NULL: the job itself */
    const StepUse *live;     /* a running step's figures, or NULL */
    const JobFilter *period; /* to truncate times to, or NULL */
    char unit;               /* one of ACCOUNT_UNITS, or 0 */
} SacctRow;

extern const Column sacct_columns[];

/* Over SacctRows. */
CellReader sacct_read;

/* Whether a job's own row is made from its steps. */
bool sacct_needs_steps(const Layout *layout);
