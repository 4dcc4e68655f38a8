/* internal.h - what the files of a monitor share. */
#pragma once

#include "monitor/meter.h"
#include "monitor/monitor.h"

#include <sys/resource.h>

typedef enum {
    TIMER_ATTACH, /* srun or salloc should have come by now */
    TIMER_WARNING,
    TIMER_LIMIT,
    TIMER_SAMPLE,
    TIMER_KILL,
    TIMER_STUCK,
    TIMER_COUNT,
} Timer;

typedef struct {
    Launch *launch;
    SpoolFds fds;
    Sandbox sandbox;
    Meter meter;
    int daemon; /* connected to the control socket, or -1 */

    Duration began, due[TIMER_COUNT]; /* times since boot; NEVER for a timer that is off */
    Duration warned_at;               /* when --signal was last sent, since boot; or 0 */
    bool is_stopping;                 /* SIGTERM has been sent */
    bool is_stuck, has_orphans;
    char *note; /* on why it was stopped */
    Outcome outcome;

    Step batch;              /* its pid is 0 unless the script runs */
    Step cut_short;          /* the last step whose stepd was killed, and left its tasks to us */
    int step_events;         /* an epoll set of the srun socket and the step clients */
    GPtrArray *step_clients; /* each srun and salloc, in the order that they came */
    int64_t next_step, steps_asked;
} Monitor;

/* monitor.c */

/* Sends TERM, and KILL after a while. STOP_NONE is for a job that has come to its own end. */
void monitor_stop(Monitor *monitor, StopReason stop);

/* steps.c */

void step_log_begin(Monitor *monitor, Step *step, pid_t pid);
void step_log_end(Monitor *monitor, Step *step, int status, const struct rusage *usage);

/* Adds an orphan's use to the step that was cut short, or to the script's. */
void step_log_add_orphan(Monitor *monitor, const struct rusage *usage);

/* Logs again the steps that orphans added to. Call it when the last process has gone. */
void step_log_close(Monitor *monitor);

void steps_open(Monitor *monitor);
void steps_serve(Monitor *monitor);
void steps_close(Monitor *monitor);

/* Signals the processes of one step, or of all for NO_STEP. */
void steps_signal(Monitor *monitor, int signal, int64_t step);

void steps_notify_stop(Monitor *monitor);

/* Ends the step whose stepd has exited. Returns false if `pid` was not a stepd. */
bool steps_reap(Monitor *monitor, pid_t pid, int status, const struct rusage *usage);
