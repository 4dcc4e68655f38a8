/* command_dispatch.h - checking a command against the table, calling its handler, and committing
 * what the handler wrote. */
#pragma once

#include "daemon/daemon.h"
#include "protocol/commands.h"

/* It has either a reply or a pending one, which the caller then owns. */
typedef struct {
    Message *reply;
    AsyncReply *pending;
    bool affects_jobs;           /* A decision was made that Slurm must learn of. */
    int64_t decided_reservation; /* See Context. */
} CommandResult;

/* Reads a MESSAGE_COMMAND into `request`, which the caller clears in any case. Fails if the daemon
 * has no such command, if it is too large, or if the caller's token does not allow it. */
const Command *command_dispatch_read(const Caller *caller, const Message *message,
                                     CommandRequest *request, GError **error);

/* Returns the job that a command with CMD_NAMES_JOB is about, or 0. */
int64_t command_dispatch_job_id(const Command *command, const CommandRequest *request);

/* Orders the forecast that the command must wait for. Returns NULL if it needs none. */
ForecastRequest *command_dispatch_prepare(Daemon *daemon, const Command *command,
                                          const CommandRequest *request);

/* Runs a command that the daemon has. Call it when the store has no uncommitted writes. It may fail
 * with DIRECTORY_PENDING, and should then be called again later. */
bool command_dispatch_run(Daemon *daemon, const Caller *caller, const CommandRequest *request,
                          CommandResult *result, GError **error);
