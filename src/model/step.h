/* step.h - what runs within a job: its script, salloc's shell, and each srun. */
#pragma once

#include "model/job.h"

#include <sys/resource.h>

/* The steps that have a name use these numbers. The steps of srun count from 0. */
enum { NO_STEP = -3, STEP_BATCH, STEP_INTERACTIVE };

typedef struct {
    int64_t number;
    char *name;
    JobState state;
    Instant start_time, end_time;
    int64_t tasks, cpus, gpus;
    unsigned exit_code, exit_signal;
    int64_t pid; /* that all its processes descend from, while it runs */

    /* These are known once the step has ended. */
    Duration user_time, system_time;
    int64_t peak_memory; /* of its largest process */
    bool has_io;         /* the kernel counted `read`, `written` and `major_faults` */
    int64_t read, written, major_faults;
} Step;

extern const Field step_fields[];

/* Adds the use of a process that has been reaped. */
void step_add_use(Step *step, const struct rusage *usage);

/* Returns "batch", "interactive" or a number such as "0". */
char *step_label(int64_t number);

/* Reads what step_label returns; NO_STEP for any other text. */
int64_t step_parse(const char *text);

RECORD_DEFINE_DESTROY(Step, step_destroy, step_fields)
