/* stepd.h - the process within a job that a step's tasks descend from.
 *
 * It is srun's own program, run again by the job's monitor, so the two never differ in version.
 * They exchange packets:
 *
 *   -> TASK_COMMAND  with a file that holds a TaskCommand, which may be large
 *   -> TASK_START    TaskStart, with the task's three streams; once for each task
 *   -> TASK_SIGNAL   TaskEvent
 *   <- TASK_ENDED    TaskEvent
 *
 * When srun goes, or the last task ends, it kills what is left. It exits as the worst task did. */
#pragma once

#include "base/record.h"

typedef struct {
    char **argv, **environment;
    char *work_dir;
    unsigned umask;
    int64_t tasks;
    char *limits; /* as in os/rlimits.h */
} TaskCommand;

typedef struct {
    char **variables; /* for environment_overlay */
    bool has_terminal;
} TaskStart;

typedef struct {
    int64_t task;
    unsigned value; /* a signal, or a wait status */
} TaskEvent;

extern const Field task_command_fields[], task_start_fields[], task_event_fields[];

/* Returns a wait status as a shell reports it. The worst of several is the highest. */
int shell_status(int status);

int stepd(int argc, char **argv);
