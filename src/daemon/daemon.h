/* daemon.h - what the daemon's request handlers work with. */
#pragma once

#include "alerts/outbox.h"
#include "daemon/forecast/worker.h"
#include "engine/local/engine.h"
#include "engine/queries.h"
#include "engine/slurm/queries.h"
#include "protocol/message.h"

typedef struct Directory Directory;
typedef struct WebSupervisor WebSupervisor;
typedef struct PasswordLogin PasswordLogin;
typedef struct ForecastService ForecastService;
typedef struct Tracker Tracker;

/* Whether some of the history still has old names. It is stalled after a write has failed. */
typedef enum { RENAMING_DONE, RENAMING_UNDER_WAY, RENAMING_STALLED } RenameProgress;

typedef struct {
    char *policy_path, *state_dir, *user, *web_user;
    bool policy_is_required; /* The file was named, or has been read before. */
    bool pretend_hardware, allow_root_jobs;
    bool is_personal; /* started by an ordinary user, for that user alone */
    Machine machine;  /* as detected, and with the GPUs that are known but missing */
    GError *hardware_fault;
    Policy *policy;
    GString *policy_text; /* NULL if there is no file */
    Store *store;
    const char *store_path;
    uv_loop_t *loop;
    Duration max_sleep; /* after this turn; see daemon_wake_after */
    Engine *engine;
    LocalEngine *local; /* the engine on one server; otherwise NULL */
    Mirror *mirror;     /* the engine on a cluster; otherwise NULL */
    RenameProgress renaming;
    Duration rename_due; /* of the next batch, by clock_uptime */
    Outbox *outbox;
    ForecastService *forecast_service;
    Tracker *tracker;
    GQueue reports; /* see report_worker.c */
    WebSupervisor *web_supervisor;
    PasswordLogin *password_login;
    Directory *directory;
} Daemon;

/* Asks for another turn within `delay`. The request lasts only until the next turn. */
static inline void daemon_wake_after(Daemon *daemon, Duration delay)
{
    daemon->max_sleep = CLAMP(delay, 0, daemon->max_sleep);
}

static inline PolicySource daemon_policy_source(const Daemon *daemon, GString *text,
                                                const Machine *machine)
{
    return (PolicySource){daemon->policy_path, text, machine, !daemon->pretend_hardware,
                          .gpus_may_be_missing = true};
}

/* The actor in the audit trail when no user is known, as at a start or after a SIGHUP. */
#define DAEMON_NAME "fatiad"

/* Who is asking, according to the kernel, or to a token that the daemon gave. */
typedef struct {
    uid_t uid;
    gid_t gid;
    char *name;
    ForecastRequest *forecast_request; /* the one that their request waits for; or NULL */
    char *login;           /* the digest of their token, if they come through the dashboard */
    bool is_scraper;       /* The token is only for metrics. */
    Duration connected_at; /* by clock_uptime */
    Viewer *viewer;        /* what is hidden from them; NULL if nothing is */
} Caller;

/* Returns the reply, or NULL after an error. */
typedef Message *MessageHandler(Daemon *daemon, const Caller *caller, Cursor body, GError **error);

/* Returns the forecast that a request should wait for, or NULL. */
typedef ForecastRequest *ForecastHook(Daemon *daemon, const Caller *caller, const Message *message);

/* A reply that a thread or a helper process makes. The loop is woken when it is ready. */
typedef struct AsyncReply AsyncReply;
struct AsyncReply {
    void (*release)(AsyncReply *pending);
    void (*advance)(AsyncReply *pending); /* It is called in each turn, and may be NULL. */
    bool is_done;    /* The loop must not read `reply` or `file` before this is set. */
    Message *reply;  /* The dispatcher takes it. If it does not, `release` frees it. */
    const int *file; /* a descriptor to send with the reply; or NULL */
};

/* Replaces the reply, if there is one, with an error. */
static inline void async_reply_fail(AsyncReply *pending, const GError *error)
{
    g_clear_pointer(&pending->reply, g_byte_array_unref);
    pending->reply = message_create_error(error);
}

typedef AsyncReply *AsyncHandler(Daemon *daemon, const Caller *caller, Cursor body);

static inline bool caller_owns(const Caller *caller, const Job *job)
{
    return job_belongs_to(job, caller->name, caller->uid);
}

static inline bool caller_is_admin(const Daemon *daemon, const Caller *caller)
{
    return daemon->is_personal || caller->uid == 0 || policy_is_admin(daemon->policy, caller->name);
}
