/* client.h - asking the daemon, for every command. */
#pragma once

#include "base/json.h"
#include "client/job_list.h"
#include "model/change.h"
#include "model/job_filter.h"
#include "protocol/message.h"
#include "protocol/requests.h"

/* Takes over a request, and sends it to FATIA_SOCKET, else to the system's daemon, else to the
 * user's own. ERROR_UNREACHABLE means that no answer came. */
Message *client_ask(Message *request, GError **error);
json_t *client_ask_json(Message *request, GError **error);

/* Once, on stderr. Every function here that returns JSON has done so. */
void client_warn_if_stale(const json_t *report);

/* A connection to that daemon, for a reply that is more than a message; or -1. */
int client_connect(GError **error);

/* That daemon's, even while it is stopped. */
char *client_spool_path(void);

/* The jobs come in the order that they were submitted, and an array's in the order of tasks. */
JobList *client_list(const JobFilter *filter, GError **error);

/* Returns the job as it was accepted. */
JobList *client_submit(const JobSpec *spec, const Payload *payload, GError **error);

/* `kind` is MESSAGE_AWAIT or MESSAGE_AWAIT_START. With a patience of NEVER it outlasts a restart of
 * the daemon, as the job does. */
JobList *client_await(MessageKind kind, int64_t id, Duration timeout, GError **error);

/* No jobs, but the daemon's time and zone. */
JobList *client_site(GError **error);

/* Returns a JobResult for each job that was not changed. */
GArray *client_change(const JobFilter *filter, const Change *change, GError **error);

/* Asks the daemon to run a command of protocol/commands.def. */
json_t *client_command(const CommandRequest *command, GError **error);

/* Runs a command that has no options. `argument` may be NULL. */
json_t *client_report(const char *command, const char *argument, GError **error);

/* The report on what would come of submitting the job. */
json_t *client_dry_run(const JobSpec *spec, GError **error);
