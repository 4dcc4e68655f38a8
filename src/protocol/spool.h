/* spool.h - the folder of each launched run, spool/ID.ATTEMPT, which only root can write to.
 *
 *   control   the monitor's socket for the daemon, bound before the monitor exists
 *   srun      its socket for the job's user; see steps.h
 *   script    readable by the job's user alone
 *   cgroup    a link to the job's cgroup, if it has one
 *   tmp       a link to its TMPDIR
 *   steps     a log of the start and the end of each step
 *   outcome   how the run ended, renamed into place once all its processes are gone
 *
 * So a daemon that knows nothing can always tell what became of a run. No folder: it was never
 * launched. The socket answers: it runs. Otherwise the outcome says how it ended, and without
 * one it was lost. The folder is removed only after the end is in the store.
 *
 * `steps` and `outcome` are key files, because they may outlast an upgrade. A reader skips the keys
 * that it does not know, and leaves missing ones zero. */
#pragma once

#include "model/step.h"

#include <signal.h>

/* What systemd sends to the whole scope at shutdown. Jobs ignore it, so none can end before its
 * monitor knows why; the monitor then sends the job TERM. */
#define SHUTDOWN_SIGNAL SIGURG

#define SPOOL_CONTROL "control"
#define SPOOL_SRUN "srun"
#define SPOOL_SCRIPT "script"
#define SPOOL_CGROUP "cgroup"
#define SPOOL_TMP "tmp"

typedef struct {
    int64_t id, attempt;
} RunName;

char *spool_folder_name(RunName run);
bool spool_parse_name(const char *name, RunName *run);

/* Opens the run's folder. Returns -1 with errno set. */
int spool_open(int spool, RunName run);

/* Connects to the run's monitor, or returns -1. ECONNREFUSED and ENOENT mean that there is none. */
int spool_connect(int folder);

/* Returns the target of one of the folder's links; NULL if there is no such link. */
char *spool_read_link(int folder, const char *name);

/* Reserves disk space for the outcome, so that it can be written even if the disk fills. */
void spool_reserve_outcome(int folder);

/* Writes the outcome. On a full disk it retries until there is space, the folder is removed, or
 * SIGTERM or SHUTDOWN_SIGNAL arrives, which the caller must have blocked. Meanwhile the socket
 * answers, so the run is not considered lost. */
bool spool_write_outcome(int folder, const Outcome *outcome, GError **error);
bool spool_read_outcome(int folder, Outcome *outcome);

/* Returns true if the run has a folder, but its script was never written there. */
bool spool_shows_no_start(int spool, RunName run);

/* Logs a step. Its times count from the run's start, so that setting the date changes none. */
void spool_log_step(int folder, const Step *step);

/* Returns each step's latest entry, in the order that they began, dated from the run's `start`. */
GPtrArray *spool_read_steps(int folder, Instant start);
