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
    Decisions *decisions;   /* See CMD_NEEDS_DECISIONS. */
    GArray *current_shares; /* See CMD_NEEDS_SHARES. */

    /* On the report worker, the members of this group are not set. */
    Daemon *daemon;
    Engine *engine;
    const Caller *caller;
    const char *caller_name;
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
#define ON_LOOP(handler, filters_private) Handler handler;
#define ON_WORKER(handler, filters_private) Handler handler;
#define IN_CLIENT
#include "protocol/commands.def"

/* Returns a context for the loop, with an empty report and no command. It borrows `alerts`. */
Context context_create(Daemon *daemon, const Caller *caller, const AlertContext *alerts);

/* Makes the reply from what the handler has filled in. */
Message *context_reply(const Context *ctx);

/* Frees `report`, `records` and `present`. The other members are borrowed. */
void context_clear(Context *ctx);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Context, context_clear)

/* Adds an empty array to the report, and returns it. The report owns it. */
json_t *context_add_list(Context *ctx, const char *key);

/* Returns an argument of the command, or NULL if it is absent or blank. */
const char *arg_word(const Context *ctx, guint index);

/* Returns the value of an option, or NULL if it is absent or blank. */
const char *arg_option(const Context *ctx, const char *name);

/* Reads a date, "today" or "tomorrow". Without the option, `date` stays as it is. */
bool arg_date(const Context *ctx, const char *name, Date *date, GError **error);

/* Reads a whole number from `min` to `max`. Without the option, `count` stays as it is. */
bool arg_count(const Context *ctx, const char *name, int64_t min, int64_t max, int64_t *count,
               GError **error);

/* Reads the days from --from to --to, both included. An end that is not given is 0 or NEVER. */
bool arg_period(const Context *ctx, Period *period, GError **error);

/* Finds out whether a user has an account here. It may fail with DIRECTORY_PENDING, so call it
 * before any change. */
bool arg_find_user(const Context *ctx, const char *name, bool *is_known, GError **error);

/* Calls arg_find_user, and fails if the user is unknown. */
bool arg_check_user(const Context *ctx, const char *name, GError **error);

/* Returns the user that the first argument or --user names; by default, the caller. Fails if the
 * caller may not see that user. */
const char *arg_user(const Context *ctx, GError **error);

/* Fails with "there is no KIND 'NAME'", and suggests a name from the table. */
bool refuse_name(const NameTable *table, const char *kind, const char *name, GError **error);

/* Returns false if the user has a quota that the engine keeps for only one QoS. */
bool auth_may_choose_qos(const Context *ctx, const char *user);

/* Whether the caller is the user, an admin or responsible for the user, and PrivateData does not
 * hide the user from them. */
bool auth_may_see(const Context *ctx, const char *user);

/* Records what the caller did. Its action is the command's name, and its reason is --reason unless
 * the entry has one. */
G_GNUC_PRINTF(3, 4)
void audit_record(const Context *ctx, AuditEntry entry, const char *detail, ...);

json_t *grant_to_json(const Context *ctx, const Grant *grant);
json_t *quota_to_json(const Context *ctx, const char *user);

/* Adds HealthChecks for the limits, the GPUs, logind, the container engines and stuck jobs. */
void doctor_check_server(const Daemon *daemon, GPtrArray *checks);
