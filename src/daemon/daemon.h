/* daemon.h - what the daemon's request handlers work with. */
#pragma once

#include "alerts/outbox.h"
#include "daemon/forecast/worker.h"
#include "engine/local/engine.h"
#include "engine/queries.h"
#include "engine/slurm/queries.h"
#include "protocol/message.h"

typedef struct ReportWorker ReportWorker;
typedef struct DecisionsCache DecisionsCache;
typedef struct Directory Directory;
typedef struct WebSupervisor WebSupervisor;
typedef struct PasswordLogin PasswordLogin;
typedef struct ForecastService ForecastService;
typedef struct Tracker Tracker;

/* Whether some of the history still has old names. It is stalled after a write has failed. */
typedef enum { RENAMING_DONE, RENAMING_UNDER_WAY, RENAMING_STALLED } RenameProgress;

typedef struct {
    char *policy_path, *state_dir, *user, *web_user;
    bool policy_is_required; /* it was named, or has been read before */
    bool pretend_hardware, allow_root_jobs;
    bool is_personal; /* started by an ordinary user, for that user alone */
    Machine machine;  /* as detected, and with the GPUs that are known but missing */
    GError *hardware_fault;
    Policy *policy;
    char *policy_checksum; /* of its file; NULL if there is none */
    GString *policy_text;  /* NULL if there is no file */
    Store *store;
    const char *store_path;
    uv_loop_t *loop;
    Duration max_sleep; /* after this turn; see daemon_wake_after */
    Engine *engine;
    DecisionsCache *decisions_cache;
    RenameProgress renaming;
    Duration rename_due; /* of the next batch, by clock_uptime */
    Outbox *outbox;
    ForecastService *forecast_service;
    Tracker *tracker;
    ReportWorker *report_worker;
    WebSupervisor *web_supervisor;
    PasswordLogin *password_login;
    Directory *directory;
} Daemon;

/* Asks for another turn within `delay`. The request lasts only until the next turn. */
static inline void daemon_wake_after(Daemon *daemon, Duration delay)
{
    daemon->max_sleep = CLAMP(delay, 0, daemon->max_sleep);
}

/* The actor of what no user can be named for: a start, or a SIGHUP. */
#define DAEMON_NAME "fatiad"

/* Who is asking, according to the kernel, or to a token that the daemon gave. */
typedef struct {
    uid_t uid;
    gid_t gid;
    char *name;
    ForecastRequest *forecast_request; /* what their question has waited for; may be NULL */
    char *login;           /* the digest of their token, if they come through the dashboard */
    bool is_scraper;       /* the token is for metrics alone */
    Duration connected_at; /* by clock_uptime */
    Viewer *viewer;        /* what is hidden from them while they are answered; NULL: nothing */
} Caller;

/* Returns the reply, or NULL. */
typedef Message *MessageHandler(Daemon *daemon, const Caller *caller, Cursor body, GError **error);

/* Returns the forecast that a question should wait for, or NULL. */
typedef ForecastRequest *ForecastHook(Daemon *daemon, const Caller *caller, Cursor body);

/* A reply that is worked out elsewhere, which wakes the loop when it is done. */
typedef struct AsyncReply AsyncReply;
struct AsyncReply {
    Message *(*collect)(AsyncReply *pending); /* NULL until then; it may be an error */
    void (*release)(AsyncReply *pending);
    const int *file; /* a descriptor that a short reply lends; or NULL */
};

typedef AsyncReply *AsyncHandler(Daemon *daemon, const Caller *caller, Cursor body);

static inline bool caller_owns(const Caller *caller, const Job *job)
{
    return job_belongs_to(job, caller->name, caller->uid);
}

static inline bool caller_is_admin(const Daemon *daemon, const Caller *caller)
{
    return daemon->is_personal || caller->uid == 0 || policy_is_admin(daemon->policy, caller->name);
}
