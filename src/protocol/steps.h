/* steps.h - what srun and salloc say to a job's monitor, in packets. It needs no daemon.
 *
 * Only the job's user can open the socket. The monitor speaks first:
 *
 *   <- HELLO      Hello
 *   -> ATTACH        from now on the job is cancelled if this connection closes
 *   -> ASK_STEP      StepRequest
 *   <- STEP_WAITS    other steps have the CPUs or GPUs; or ERROR, if it can never run
 *   <- STEP_GRANTED  StepGrant
 *   -> RUN_STEP      with a program and a socket: the monitor runs the program in the job, as
 *                    its user and as STEPD_NAME, with that socket as STEPD_FD
 *   <- STOPPING      Stopping, at any time
 *   <- STEP_ENDED    the program has exited, and its status is the step's
 *   -> RELEASE       Release: ends the job
 *
 * So root handles no command, environment, file or terminal of a step. */
#pragma once

#include "model/step.h"

#define STEPD_NAME "fatia-step"
enum { STEPD_FD = 3 };

typedef struct {
    int64_t monitor;  /* its pid */
    char **variables; /* the job's, for environment_overlay */
} Hello;

typedef struct {
    char *name;
    int64_t tasks, cpus, gpus;
    bool is_exact;       /* it asked for its CPUs; otherwise it is shown with all the job's */
    bool overlaps;       /* it neither waits for other steps nor keeps them waiting */
    bool is_interactive; /* salloc's command */
} StepRequest;

typedef struct {
    int64_t number;
    int64_t gpus; /* a GpuSet, over the job's own GPUs */
} StepGrant;

typedef struct {
    StopReason stop;
    char *note; /* to show */
} Stopping;

typedef struct {
    unsigned exit_code, exit_signal;
    bool is_cancelled;
} Release;

extern const Field hello_fields[], step_request_fields[], step_grant_fields[], stopping_fields[],
    release_fields[];
