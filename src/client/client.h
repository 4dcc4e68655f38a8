/* client.h - the requests that the commands send to the daemon. */
#pragma once

#include "base/json.h"
#include "client/job_list.h"
#include "model/change.h"
#include "model/job_filter.h"

/* Takes ownership of `request`, sends it, and returns the reply. The daemon is the one at
 * FATIA_SOCKET, or the system's, or the user's own. ERROR_UNREACHABLE means that no reply came. */
Message *client_ask(Message *request, GError **error);

/* Calls client_ask and parses the reply. Warns on stderr if the reply is stale or delayed. */
json_t *client_ask_json(Message *request, GError **error);

/* Warns on stderr, at most once, if the report is stale because Slurm does not answer. */
void client_warn_if_stale(const json_t *report);

/* Returns a connection, or -1. `found`, if not NULL, gets the socket's path even on failure. */
int client_connect(char **found, GError **error);

/* Returns the path of the daemon's spool, even while the daemon is stopped. */
char *client_spool_path(void);

/* Returns the jobs in order of submission, and an array's tasks in order of their numbers. */
JobList *client_list(const JobFilter *filter, GError **error);

/* Returns the job as it was accepted. */
JobList *client_submit(const JobSpec *spec, const Payload *payload, GError **error);

/* Waits until the job ends (MESSAGE_AWAIT) or starts (MESSAGE_AWAIT_START), and returns it. With a
 * timeout of NEVER, it keeps waiting across a restart of the daemon. */
JobList *client_await(MessageKind kind, int64_t id, Duration timeout, GError **error);

/* Returns an empty list, whose header has the daemon's time and zone. */
JobList *client_site(GError **error);

/* Returns a JobResult for each job that was not changed. */
GArray *client_change(const JobFilter *filter, const Change *change, GError **error);

/* Asks the daemon to run a command of protocol/commands.def. */
json_t *client_command(const CommandRequest *command, GError **error);

/* Runs a command that has no options. `argument` may be NULL. */
json_t *client_report(const char *command, const char *argument, GError **error);

/* Returns a report on what would happen if the job were submitted. */
json_t *client_dry_run(const JobSpec *spec, GError **error);
