/* columns.h - what a column of a table holds, by its name in sacct or in a CSV file. */
#pragma once

#include "joblog/log.h"

/* Where two kinds give the same fact, the one that comes later in this list wins. */
typedef enum {
    COLUMN_UNKNOWN,
    COLUMN_OTHER, /* sacct's, and of no use here */
    COLUMN_FREE_TEXT,
    COLUMN_FOLDER,
    COLUMN_TITLE,
    COLUMN_RAW_ID,
    COLUMN_ID,
    COLUMN_UID,
    COLUMN_USER,
    COLUMN_GROUP,
    COLUMN_ACCOUNT,
    COLUMN_PARTITION,
    COLUMN_QOS,
    COLUMN_CLUSTER,
    COLUMN_STATE,
    COLUMN_NODE_LIST,
    COLUMN_SUBMIT,
    COLUMN_START,
    COLUMN_END,
    COLUMN_WAIT,
    COLUMN_LENGTH,
    COLUMN_LIMIT,
    COLUMN_NODES,
    COLUMN_ASKED_CPUS,
    COLUMN_CPUS,
    COLUMN_MEMORY,
    COLUMN_GPUS,
    COLUMN_GPU_TYPE,
    COLUMN_ASKED_GRES,
    COLUMN_GRES,
    COLUMN_ASKED_TRES,
    COLUMN_TRES,
    COLUMN_KIND_COUNT,
} ColumnKind;

typedef struct {
    ColumnKind kind;
    int64_t unit; /* of a bare number, in seconds or bytes; 0 if the name does not say */
} LogColumn;

/* Returns what a column holds. It ignores case, punctuation, and a width such as "%30". */
LogColumn column_named(const char *name);

/* Whether cells of this kind may hold the delimiter, unquoted. */
bool column_is_elastic(ColumnKind kind, const char *delimiter);
