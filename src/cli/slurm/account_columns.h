/* account_columns.h - what sacct and sstat can show of a job or a step. */
#pragma once

#include "cli/client.h"
#include "cli/slurm/layout.h"
#include "cli/slurm/use_columns.h"

typedef struct {
    const Listed *listed;
    const Step *step;        /* NULL: the job itself */
    const StepUse *live;     /* a running step's figures, or NULL */
    const JobFilter *period; /* to truncate times to, or NULL */
    char unit;               /* one of ACCOUNT_UNITS, or 0 */
} AccountRow;

extern const Column account_columns[];

/* Over AccountRows. */
CellReader account_read;

/* Whether a job's own row is made from its steps. */
bool account_needs_steps(const Layout *layout);
