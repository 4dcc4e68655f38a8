/* change.h - the changes to jobs, nodes and partitions that people may request. */
#pragma once

#include "model/step.h"

typedef enum {
    CHANGE_CANCEL,
    CHANGE_SIGNAL,
    CHANGE_HOLD,
    CHANGE_RELEASE,
    CHANGE_REQUEUE,
    CHANGE_UPDATE,
} ChangeKind;

typedef struct {
    ChangeKind kind;
    Hold hold; /* hold and requeue */
    unsigned signal;
    SignalTarget target;
    int64_t step;    /* signal: the only one that gets it, or NO_STEP */
    char **settings; /* update: "TimeLimit=60"; see syntax/job_edit.h */
    bool force;      /* update: even if that breaks a promise */
    /* The admin who asks, or NULL for the owner. The daemon sets it; it is not sent. */
    const char *admin;
} Change;

/* The statements for the table `pauses` rely on these values. */
typedef enum { DRAIN_NODE, DRAIN_PARTITION, DRAIN_GPU } DrainKind;

/* A drained node, a partition that is down, or a withheld GPU. Its running jobs continue, and no
 * new job starts there. */
typedef struct {
    DrainKind kind;
    char *name;   /* of a GPU, its UUID */
    char *reason; /* in a request, NULL ends the drain */
    char *user;
    Instant since;
} Drain;

extern const Field change_fields[], drain_fields[];

RECORD_DEFINE_CLEAR(Change, change_clear, change_fields)
RECORD_DEFINE_DESTROY(Drain, drain_destroy, drain_fields)
