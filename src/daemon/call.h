/* call.h - one request of a client: who may make it, and which handler answers it.
 *
 * A request is a binary message or a command. call.c has the table of the messages, and
 * protocol/commands.def has that of the commands. dispatch.c decides when each call runs. */
#pragma once

#include "daemon/connections.h"
#include "protocol/commands.h"

/* How one kind of message is checked and answered. */
typedef struct {
    MessageHandler *handle;
    AsyncHandler *start; /* It is used in place of `handle`, unless it returns NULL. */
    ForecastHook *prepare;
    unsigned filters_private; /* the PrivateKinds that its reply keeps private; see
                                 daemon/auth/redact.h */
    bool changes_jobs;
    bool needs_local_engine; /* It is refused on a cluster. */
    bool allows_token;       /* It may come through the dashboard. */
    bool is_dry_run;         /* `prepare` orders a forecast for this caller alone. */
} MessageRule;

typedef struct {
    Daemon *daemon;
    Caller *caller;
    Message *request;

    /* call_check sets these. */
    const MessageRule *rule;
    const Command *command; /* NULL unless the request is a MESSAGE_COMMAND */
    CommandRequest arguments;
    int64_t job; /* the id of the job that it waits for or asks about; or 0 */

    /* call_run sets these. A call has either a reply or a pending one. */
    Message *reply;
    AsyncReply *pending;
    bool affects_jobs;   /* A decision was made that Slurm must learn of. */
    int64_t reservation; /* the id of one that Slurm must confirm before the reply; or 0 */

    /* These are the dispatcher's. */
    Connection *connection;
    GQueue *queue;
    GList link;
    Duration asked_at; /* by clock_uptime */
    bool is_parked, is_login_checked;
} Call;

/* Reads the request. Fails if it is unknown or too large, or if the caller's token or the engine
 * does not allow it. */
bool call_check(Call *call, GError **error);

/* Orders the forecast that the call must wait for. Returns NULL if it needs none. */
ForecastRequest *call_order_forecast(const Call *call);

/* Runs the handler. A command must be run when the store has no uncommitted writes, and its own are
 * committed here. After a failure with DIRECTORY_PENDING, run the call again later. */
bool call_run(Call *call, GError **error);

void call_clear(Call *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Call, call_clear)
