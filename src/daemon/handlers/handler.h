/* handler.h - the commands of `fatia` by which people ask for things, decide them, and look them
 * up.
 *
 * A clerk checks everything before it writes anything. What it wrote is committed with its audit
 * entry before the reply goes out. */
#pragma once

#include "alerts/rules.h"
#include "base/error.h"
#include "base/foreach.h"
#include "daemon/handlers/json.h"
#include "protocol/requests.h"

typedef struct {
    Daemon *daemon;
    const Policy *policy;
    Store *store;
    Decisions *decisions; /* the clerk's own copy */
    const CommandRequest *command;
    const char *caller;
    bool is_admin;
    Instant now;
    Date today;
    const AlertContext *alerts;
    const Caller *client;
    json_t *report;       /* for the clerk to fill */
    bool affects_jobs;    /* for the clerk to set */
    GArray *present;      /* everyone's ShareSample of now; only for a reader */
    const Viewer *viewer; /* what is hidden from the caller */
} Context;

MessageHandler handle_command;

typedef bool Handler(Context *ctx, GError **error);

/* A reader goes through much history and changes nothing, so it works in the bureau, at a desk with
 * no daemon, caller or herald. NULL for any other form. */
Handler *find_read_only_handler(const CommandRequest *command, const Caller *caller);

Handler handle_accuracy, handle_audit, handle_whoami, handle_storage;
Handler handle_job, handle_top, handle_alerts, handle_alerts_clear, handle_alerts_test,
    handle_policy_show, handle_policy_check, handle_share_history;
Handler handle_jobs, handle_login, handle_login_redeem, handle_logout, handle_session,
    handle_session_end, handle_metrics_token;
Handler handle_grant_request, handle_grant_add, handle_grant_deny, handle_grant_revoke,
    handle_grant_list;
Handler handle_withhold, handle_resume;
Handler handle_quota, handle_quota_add, handle_quota_list;
Handler handle_shares_propose, handle_shares_adjust, handle_shares_approve, handle_shares_list;
Handler handle_reservation_request, handle_reservation_approve, handle_reservation_reject,
    handle_reservation_renew, handle_reservation_release, handle_reservation_revoke,
    handle_reservation_show, handle_reservation_list, handle_reservation_funding,
    handle_maintenance;

/* Each is NULL if it was not given, or is blank. */
const char *arg_word(const Context *ctx, guint index);
const char *arg_option(const Context *ctx, const char *name);

/* Fails unless every option in the list, which ends with NULL, was given. */
G_GNUC_NULL_TERMINATED bool arg_require(const Context *ctx, GError **error, ...);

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

/* Records what the caller did. Its action is the form's command, and its reason is --reason unless
 * the entry has one. */
G_GNUC_PRINTF(3, 4)
void audit_record(const Context *ctx, AuditEntry entry, const char *detail, ...);

/* What the caller could do to it now: "approve", "renew" and so on. */
json_t *reservation_actions_to_json(const Context *ctx, const Reservation *reservation);

json_t *grant_to_json(const Context *ctx, const Grant *grant);
json_t *quota_to_json(const Context *ctx, const char *user);
