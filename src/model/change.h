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

/* The statements for the table `pauses` rely on these values. */
typedef enum { DRAIN_NODE, DRAIN_PARTITION, DRAIN_GPU } DrainKind;

/* A drained node, a partition that is down, or a GPU that is withheld: jobs there go on, and none
 * starts. */
typedef struct {
    DrainKind kind;
    char *name;   /* of a GPU, its UUID */
    char *reason; /* in a request, NULL ends the drain */
    char *user;
    Instant since;
} Drain;

extern const Field change_fields[], drain_fields[];

void change_clear(Change *change);
void drain_destroy(Drain *drain);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Change, change_clear)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Drain, drain_destroy)
