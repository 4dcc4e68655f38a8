/* account_columns.h - what sacct and sstat can show of a job or a step. */
#pragma once

#include "cli/client.h"
#include "cli/slurm/layout.h"

#define ACCOUNT_UNITS "KMGTP"

/* Over a step's tasks, each with all its processes: bytes, or a Duration. */
typedef enum {
    USE_MOST_RSS,
    USE_AVERAGE_RSS,
    USE_MOST_SIZE,
    USE_AVERAGE_SIZE,
    USE_MOST_READ,
    USE_AVERAGE_READ,
    USE_MOST_WRITTEN,
    USE_AVERAGE_WRITTEN,
    USE_LEAST_CPU,
    USE_AVERAGE_CPU,
    USE_COUNT,
} Use;

typedef struct {
    const Listed *listed;
    const Step *step;        /* NULL: the job itself */
    const int64_t *live;     /* a running step's figures by Use, or NULL */
    const JobFilter *period; /* to truncate times to, or NULL */
    char unit;               /* one of ACCOUNT_UNITS, or 0 */
} AccountRow;

extern const Column account_columns[];

/* Over AccountRows. */
CellReader account_read;

/* Whether a job's own row is made from its steps. */
bool account_needs_steps(const Layout *layout);
