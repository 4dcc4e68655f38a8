/* change.h - what people may ask to have done to jobs, nodes and partitions. */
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
    /* Who asks, unless it is the owner. The daemon adds it, and it is not sent. */
    const char *admin;
} Change;

/* A drained node, a partition that is down, or a GPU that is withheld, by its UUID: jobs there go
 * on, and none starts. */
typedef struct {
    bool is_partition;
    char *name;
    char *reason; /* in a request, NULL lifts the pause */
    char *user;
    Instant since;
} Drain;

extern const Field change_fields[], drain_fields[];

void change_clear(Change *change);
void drain_destroy(Drain *drain);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Change, change_clear)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Drain, drain_destroy)
