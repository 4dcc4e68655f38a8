/* gpus.h - GPUs that are missing, their device files, and why a GPU is withheld.
 *
 * The values of the enum here are stored: add to its end only. */
#pragma once

#include "base/duration.h"
#include "base/record.h"
#include "model/machine.h"

#include <limits.h>

/* The minor of a GPU that the machine should have, and that NVML has not listed. */
#define MISSING_MINOR UINT_MAX

static inline bool gpu_is_missing(const Gpu *gpu)
{
    return gpu->minor == MISSING_MINOR;
}

/* Returns the GPU's index in `machine->gpus`, or -1. */
int machine_find_gpu(const Machine *machine, const char *uuid);

/* Returns the lowest NVML index, from `first` on, that none of the machine's GPUs has. */
unsigned machine_unused_index(const Machine *machine, unsigned first);

/* Returns the members of the idset `minors` that have no /dev/nvidiaN now; NULL if all have one. */
char *gpu_minors_without_file(const char *minors);

/* Returns whether this process may not open /dev/nvidiactl, which every use of NVML needs. */
bool gpu_devices_are_forbidden(void);

typedef enum {
    CAUSE_NONE,
    CAUSE_NO_ANSWER,
    CAUSE_HANG,
    CAUSE_MISSING,
    CAUSE_NEEDS_RESET,
    CAUSE_MIG,
    CAUSE_FOREIGN_PROCESS,
    CAUSE_ON_TRIAL,
    CAUSE_XID_RESET,
    CAUSE_XID_INSPECT,
    CAUSE_FAILS_JOBS,
    CAUSE_ADMIN,
    CAUSE_CHECKING, /* lasts a few moments, and raises no alert */
} GpuCause;

/* What ends a withholding. An admin can end any of them except ENDS_WITH_CONDITION. If a GPU has
 * two causes, the one with the higher value here is kept. */
typedef enum { ENDS_WITH_CONDITION, ENDS_AFTER_TRIAL, ENDS_AT_REBOOT, ENDS_BY_ADMIN } CauseEnd;

typedef struct {
    const char *key; /* in reports */
    CauseEnd end;
    Duration trial;    /* for ENDS_AFTER_TRIAL */
    const char *until; /* completes "It is withheld until ..." */
    const char *fix;
    const char *alert, *check; /* the kind of its alert, and the name of its line in `doctor` */
} CauseInfo;

const CauseInfo *gpu_cause_info(GpuCause cause);

/* The Drain of a GPU (see change.h), with its cause. */
typedef struct {
    char *name; /* the UUID */
    char *reason;
    char *user;
    Instant since;
    GpuCause cause;
} Withholding;

extern const Field withholding_fields[];

/* Returns the withholding of that GPU, or NULL. */
const Withholding *withholdings_find(const GPtrArray *withholdings, const char *uuid);

RECORD_DEFINE_DESTROY(Withholding, withholding_destroy, withholding_fields)
