/* read.h - reading a job log, in whichever format it is. docs/logs.md has the formats. */
#pragma once

#include "joblog/timestamps.h"

typedef struct {
    const char *path;      /* "-" is standard input */
    GTimeZone *zone;       /* for times that name none */
    char **columns;        /* from --columns, or NULL */
    const char *delimiter; /* from --delimiter, or NULL */
    DateOrder order;       /* from --date-order, or ORDER_NOT_KNOWN */
    Progress *progress;    /* may be NULL */
} LogSource;

/* Reads a log, and lists in it the rows that cannot be read. Fails if no row can be read, or if the
 * file is ambiguous. */
Log *log_read(const LogSource *source, GError **error);
