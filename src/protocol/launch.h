/* launch.h - what the daemon, the launcher and the monitors agree on.
 *
 * Each launched job has a folder, spool/ID, that only root can write to:
 *
 *   control   the monitor's socket, bound before the monitor exists and open until it exits
 *   script    readable by the job's user alone
 *   outcome   how the job ended, renamed into place once all its processes are gone
 *
 * So a daemon that knows nothing can always tell what became of a job. No folder: it was never
 * launched. The socket answers: it runs. Otherwise the outcome says how it ended, and without
 * one it was lost. The folder is removed only after the end is in the store. */
#pragma once

#include "model/job.h"

#define SPOOL_CONTROL "control"
#define SPOOL_SCRIPT "script"
#define SPOOL_OUTCOME "outcome"

/* Slurm's mark, in place of a signal, for a job that could not be started. */
#define LAUNCH_FAILED_SIGNAL 53

/* The descriptors that the launcher is started with. */
enum { LAUNCHER_DAEMON_FD = 3, LAUNCHER_SPOOL_FD, LAUNCHER_LOCK_FD, LAUNCHER_FD_END };

/* With a Payload, all that a monitor needs. */
typedef struct {
    int64_t id;
    uid_t uid;
    gid_t gid;
    Duration time_limit, kill_wait;
    char *node, *timezone;
    char *script_path, *work_dir, *input, *output, *errors;
} Launch;

extern const Field launch_fields[];

void launch_clear(Launch *launch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Launch, launch_clear)

/* The outcome file is text with named keys, since it may outlast an upgrade. */
bool outcome_write(int folder, const Outcome *outcome, GError **error);
bool outcome_read(int folder, Outcome *outcome, GError **error);
