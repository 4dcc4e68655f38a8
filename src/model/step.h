/* step.h - what runs within a job: its script, salloc's shell, and each srun. */
#pragma once

#include "model/job.h"

#include <sys/resource.h>

/* Numbers for the steps that have a name instead. srun's are from 0 on. */
enum { NO_STEP = -3, STEP_BATCH, STEP_INTERACTIVE };

typedef struct {
    int64_t number;
    char *name;
    JobState state;
    Instant start_time, end_time;
    int64_t tasks, cpus, gpus;
    unsigned exit_code, exit_signal;
    int64_t pid; /* that all its processes descend from, while it runs */

    /* Known once it has ended. */
    Duration user_time, system_time;
    int64_t peak_memory; /* of the largest one */
    bool has_traffic;    /* the kernel counted the next three */
    int64_t read, written, major_faults;
} Step;

extern const Field step_fields[];

/* Adds a process that has been collected. */
void step_add_use(Step *step, const struct rusage *usage);

/* "batch", "interactive" or "0", and back; NO_STEP for anything else. */
char *step_label(int64_t number);
int64_t step_parse(const char *text);

void step_destroy(Step *step);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Step, step_destroy)
