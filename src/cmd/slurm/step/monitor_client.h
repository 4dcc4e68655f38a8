/* monitor_client.h - the client's side of protocol/steps.h: a connection to a job's monitor. */
#pragma once

#include "protocol/steps.h"

typedef struct {
    int64_t id;
    int fd;
    Hello hello;
    bool is_stopped; /* by a cancel, its time limit or its memory */
} MonitorConnection;

/* Connects to the monitor of `job`, which is an id or a task such as "7_2". */
MonitorConnection *monitor_connect(const char *job, GError **error);
void monitor_disconnect(MonitorConnection *monitor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MonitorConnection, monitor_disconnect)

/* Returns one of the job's variables, or NULL. */
const char *monitor_variable(const MonitorConnection *monitor, const char *name);

/* Returns a variable as a number, or 0. */
int64_t monitor_variable_number(const MonitorConnection *monitor, const char *name);

/* Ends an interactive job with that wait status, or as cancelled, and waits for it to end. */
void monitor_release(const MonitorConnection *monitor, int status, bool is_cancelled);
