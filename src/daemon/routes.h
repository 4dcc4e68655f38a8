/* routes.h - each kind of request, once: who may send it, and what answers it. */
#pragma once

#include "daemon/daemon.h"

/* Who may send a request: those on the socket, and perhaps those whom a token stands for. */
typedef enum { FOR_SOCKET, FOR_WEB_TOO, FOR_METRICS_TOO } Access;

typedef struct {
    MessageHandler *handle;
    bool changes_jobs;
    ForecastHook *prepare;
    AsyncHandler *start; /* in place of `handle`, unless it returns NULL */
    Access audience;
    bool needs_own_jobs;
    unsigned honours; /* the PrivateKinds that its reply keeps private; see daemon/auth/redact.h */
    bool is_dry_run;  /* `prepare` orders a forecast for this caller alone */
} MessageRoute;

/* NULL if there is no such request, or it is not for this caller or this engine. */
const MessageRoute *route_find(const Daemon *daemon, const Caller *caller, const Message *request,
                               GError **error);
