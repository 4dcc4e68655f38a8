/* routes.h - each kind of message, once: who may send it, and what answers it. A MESSAGE_COMMAND
 * is checked again, and answered, as protocol/commands.def says. */
#pragma once

#include "daemon/daemon.h"
#include "protocol/commands.h"

typedef struct {
    MessageHandler *handle;
    bool changes_jobs;
    ForecastHook *prepare;
    AsyncHandler *start; /* It is used in place of `handle`, unless it returns NULL. */
    bool allows_token;   /* It may come through the dashboard. */
    bool needs_own_jobs;
    unsigned honours; /* the PrivateKinds that its reply keeps private; see daemon/auth/redact.h */
    bool is_dry_run;  /* `prepare` orders a forecast for this caller alone */
} MessageRoute;

/* Fails if the caller came with a token that `access` does not allow. */
bool route_check_access(const Caller *caller, Access access, GError **error);

/* NULL if there is no such request, or it is not for this caller or this engine. */
const MessageRoute *route_find(const Daemon *daemon, const Caller *caller, const Message *request,
                               GError **error);
