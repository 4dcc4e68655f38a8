/* handler.h - what the handler of a command works with.
 *
 * A handler checks everything before it writes anything, and never commits. The dispatcher commits
 * its writes, with their audit entry, before the reply goes out. */
#pragma once

#include "alerts/rules.h"
#include "base/error.h"
#include "base/foreach.h"
#include "daemon/handlers/json.h"
#include "protocol/commands.h"

typedef struct Context Context;
struct Context {
    const CommandRequest *command;
    const Policy *policy;      /* This is the policy file's. */
    const Policy *live_policy; /* On a cluster, this is made from Slurm's configuration. */
    Store *store;
    const Viewer *viewer; /* It says what is hidden from the caller. */
    Instant now;
    Date today;
    Decisions *decisions; /* See CMD_NEEDS_DECISIONS. */
    GArray *present;      /* See CMD_NEEDS_SHARES. */

    /* A handler on the report worker does not get these. */
    Daemon *daemon;
    const Caller *client;
    const char *caller;
    bool is_admin;
    const AlertContext *alerts;

    /* The handler fills the report, and may set the others. */
    json_t *report;
    GByteArray *records; /* They follow the report in the reply; see protocol/report.h. */
    bool affects_jobs;
    int64_t decided_reservation; /* the id of one that Slurm must confirm before the reply */
    AsyncReply *(*after_commit)(const Context *ctx); /* It starts work that gives the reply. */
};

typedef bool Handler(Context *ctx, GError **error);

#define COMMAND(name, daemon, client, ...) daemon
#define ON_LOOP(handler, honours) Handler handler;
#define ON_WORKER(handler, honours) Handler handler;
#define IN_CLIENT
#include "protocol/commands.def"

/* Returns a context for the loop, with an empty report and no command. It borrows `alerts`. */
Context context_create(Daemon *daemon, const Caller *caller, const AlertContext *alerts);

/* Makes the reply from what the handler has filled in. */
Message *context_reply(const Context *ctx);

/* Frees `report`, `records` and `present`. The other members are borrowed. */
void context_clear(Context *ctx);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Context, context_clear)

/* Each is NULL if it was not given, or is blank. */
const char *arg_word(const Context *ctx, guint index);
const char *arg_option(const Context *ctx, const char *name);

/* Each leaves its result untouched if the option was not given. */
bool arg_date(const Context *ctx, const char *name, Date *date, GError **error);
bool arg_count(const Context *ctx, const char *name, int64_t least, int64_t most, int64_t *count,
               GError **error);

/* The days from --from to --to, both included; an end that is not given is 0 or NEVER. */
bool arg_period(const Context *ctx, Period *period, GError **error);

/* Whether that is someone who has an account here. Both may fail with DIRECTORY_PENDING, so call
 * them before any change. */
bool arg_find_user(const Context *ctx, const char *name, bool *is_known, GError **error);
bool arg_check_user(const Context *ctx, const char *name, GError **error);

/* False for the holder of a quota that the engine keeps for one QoS alone. */
bool auth_may_choose_qos(const Context *ctx, const char *user);

/* Whether the caller is the user, an admin, or answers for the user and Slurm does not hide
 * the user from them. */
bool auth_may_see(const Context *ctx, const char *user);

/* The user that the first word or --user names, or else the caller; NULL if that is not theirs to
 * see. */
const char *arg_user(const Context *ctx, GError **error);

/* Records what the caller did. Its action is the command's name, and its reason is --reason unless
 * the entry has one. */
G_GNUC_PRINTF(3, 4)
void audit_record(const Context *ctx, AuditEntry entry, const char *detail, ...);

/* What the caller could do to it now: "approve", "renew" and so on. */
json_t *reservation_actions_to_json(const Context *ctx, const Reservation *reservation);

json_t *grant_to_json(const Context *ctx, const Grant *grant);
json_t *quota_to_json(const Context *ctx, const char *user);
