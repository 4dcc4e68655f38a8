/* read.h - reading a job log, in whichever format it is. docs/logs.md has the formats. */
#pragma once

#include "joblog/timestamps.h"

typedef struct {
    const char *path; /* "-" is standard input */
    GTimeZone *zone;  /* for times that name none */
    char **columns;   /* these three are the user's, or unset */
    const char *delimiter;
    DateOrder order;
    Progress *progress; /* may be NULL */
} LogSource;

/* Rows that cannot be read are listed in the log. It fails if there is no other, or if the whole
 * could be read in two ways. */
Log *log_read(const LogSource *source, GError **error);
