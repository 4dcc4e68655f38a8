#include "daemon/routes.h"

#include "base/error.h"
#include "daemon/auth/password_login.h"
#include "daemon/handlers/messages.h"

/* Each takes 40 bytes once it is read, though it may be one byte of the request. */
enum { MAX_STRINGS = 300000 };

static const MessageRoute routes[MESSAGE_KIND_COUNT] = {
    [MESSAGE_SUBMIT] = {handle_submit, .changes_jobs = true, .needs_own_jobs = true},
    [MESSAGE_CHANGE] = {handle_change, .changes_jobs = true, .start = change_in_slurm,
                        .allows_token = true, .honours = PRIVATE_ALL},
    [MESSAGE_DRAIN] = {handle_drain, .changes_jobs = true, .needs_own_jobs = true},
    [MESSAGE_DRY_RUN] = {handle_dry_run, .prepare = prepare_dry_run, .is_dry_run = true,
                         .honours = PRIVATE_ALL},
    [MESSAGE_WHEN] = {handle_dry_run, .prepare = prepare_when, .is_dry_run = true,
                      .honours = PRIVATE_ALL},
    [MESSAGE_AWAIT_START] = {handle_list, .needs_own_jobs = true},
    [MESSAGE_SCRIPT] = {handle_script, .needs_own_jobs = true},
    [MESSAGE_LIST] = {handle_list, .prepare = prepare_list, .honours = PRIVATE_ALL},
    [MESSAGE_AWAIT] = {handle_list, .needs_own_jobs = true},
    [MESSAGE_IMPORT] = {handle_import, .changes_jobs = true, .honours = PRIVATE_ALL},
    [MESSAGE_HISTORY] = {handle_history,
                         .honours = PRIVATE_USERS | PRIVATE_ACCOUNTS | PRIVATE_RESERVATIONS},
    [MESSAGE_COMMAND] = {.honours = PRIVATE_ALL},
    [MESSAGE_LOG_IN] = {.start = password_login_start, .honours = PRIVATE_ALL},
};

/* A zero byte ends each string of a list. Only an import has many numbers to confuse with them. */
static bool has_too_many_strings(const Message *request)
{
    if (request->len <= MAX_STRINGS || message_kind(request) == MESSAGE_IMPORT)
        return false;
    guint zeros = 0;
    for (guint i = 0; i < request->len; i++)
        zeros += request->data[i] == 0;
    return zeros > MAX_STRINGS;
}

bool route_check_access(const Caller *caller, Access access, GError **error)
{
    bool is_allowed =
        caller->is_scraper ? access == ACCESS_METRICS : !caller->login || access != ACCESS_SOCKET;
    return is_allowed || fail(error, ERROR_DENIED, "that cannot be done with this token");
}

const MessageRoute *route_find(const Daemon *daemon, const Caller *caller, const Message *request,
                               GError **error)
{
    MessageKind kind = message_kind(request);
    const MessageRoute *route = kind < MESSAGE_KIND_COUNT ? &routes[kind] : NULL;
    bool is_command = kind == MESSAGE_COMMAND;
    Access access = route && route->allows_token ? ACCESS_LOGIN : ACCESS_SOCKET;
    if (!is_command && !route_check_access(caller, access, error))
        return NULL;
    if (!route || !(route->handle || route->start || is_command))
        fail(error, ERROR_FAILED, "this fatiad knows no such request; restart it after an upgrade");
    else if (route->needs_own_jobs && !engine_local(daemon->engine))
        fail(error, ERROR_FAILED, NOT_OUR_JOBS);
    else if (has_too_many_strings(request))
        fail(error, ERROR_FAILED, "the request has over %d arguments and variables; give fewer",
             MAX_STRINGS);
    else
        return route;
    return NULL;
}
