#include "daemon/auth/password_login.h"

#include "base/error.h"
#include "base/log.h"
#include "daemon/auth/login_throttle.h"
#include "daemon/auth/sessions.h"
#include "daemon/handlers/json.h"
#include "daemon/web_supervisor.h"
#include "os/clock.h"
#include "protocol/web.h"

#include <string.h>
#include <unistd.h>

#define CANNOT_CHECK "passwords cannot be checked now; try again"

enum { MAX_CHECKS = 8, MAX_NAME_LENGTH = 256, MAX_PASSWORD_LENGTH = 1024 };

struct PasswordLogin {
    LoginThrottle *throttle;
    int checks; /* under way */
};

typedef struct {
    AsyncReply pending;
    Daemon *daemon;
    Channel *helper;
    char *name, *address; /* that were given; the name in lower case */
    char *user;           /* once PAM has agreed */
    uid_t uid;
    Duration agreed_at; /* by clock_uptime */
    json_t *session;    /* the reply, which is sent once the login is stored */
    bool is_stored;
    GError *refusal;
} PasswordCheck;

PasswordLogin *password_login_create(void)
{
    return g_memdup2(&(PasswordLogin){login_throttle_create()}, sizeof(PasswordLogin));
}

void password_login_destroy(PasswordLogin *password_login)
{
    login_throttle_destroy(password_login->throttle);
    g_free(password_login);
}

/* A try counts as a failure from its start, so that many at once gain nothing. */
static bool take_turn(PasswordLogin *password_login, const PasswordCheck *check, GError **error)
{
    Duration wait = login_throttle_wait(password_login->throttle, check->name, check->address);
    if (wait > 0 || password_login->checks >= MAX_CHECKS)
        return fail(error, ERROR_TOO_SOON,
                    "too many tries; wait %d s, or use the link of 'fatia login'",
                    (int)(wait / SECOND) + 1);
    login_throttle_add(password_login->throttle, check->name, check->address);
    return true;
}

static void dismiss_helper(PasswordCheck *check)
{
    check->daemon->password_login->checks -= check->helper != NULL;
    g_clear_pointer(&check->helper, channel_destroy);
}

static void note_user(PasswordCheck *check, const UserStatus *found)
{
    if (!found->user || found->uid == 0 || (check->daemon->is_personal && found->uid != geteuid()))
        return;
    check->user = g_strdup(found->user);
    check->uid = found->uid;
    check->agreed_at = clock_uptime();
}

static void on_verdict(void *context, const Message *message)
{
    PasswordCheck *check = context;
    g_auto(UserStatus) found = {0};
    g_autoptr(GError) error = NULL;
    if (message && message_check_reply(message, &error) &&
        message_read(message, user_status_fields, &found, &error)) {
        note_user(check, &found);
    } else if (!error || error->code != ERROR_LOGIN) {
        log_line("warning: cannot check a password: %s",
                 error ? error->message : "PAM did not answer");
        fail(&check->refusal, ERROR_UNREACHABLE, CANNOT_CHECK);
    }
    dismiss_helper(check);
}

static void on_login_committed(void *context, const GError *failure)
{
    PasswordCheck *check = context;
    check->is_stored = !failure;
    if (failure)
        check->refusal = g_error_copy(failure);
    daemon_wake_after(check->daemon, 0);
}

/* Sets the check's `session` or `error`, or neither while the user is still being checked. */
static void let_in(PasswordCheck *check, GError **error)
{
    Daemon *daemon = check->daemon;
    if (!check->user) {
        log_line("a login failed, from address %s", check->address);
        fail(error, ERROR_LOGIN, "that name and password do not match");
        return;
    }
    if (!login_check_user(daemon, check->user, check->uid, check->agreed_at, error))
        return;
    login_throttle_note_success(daemon->password_login->throttle, check->name, check->address);
    check->session = login_issue(daemon, LOGIN_SESSION, check->user, check->uid, NULL);
    json_object_set_new(check->session, "now", json_of_instant(clock_now()));
    store_after_commit(daemon->store, on_login_committed, check);
}

static Message *collect(AsyncReply *pending)
{
    PasswordCheck *check = (PasswordCheck *)pending;
    if (check->helper)
        return NULL;
    if (!check->refusal && check->is_stored)
        return json_reply(g_steal_pointer(&check->session));
    if (!check->refusal && !check->session)
        let_in(check, &check->refusal);
    return check->refusal ? message_create_error(check->refusal) : NULL;
}

static void release(AsyncReply *pending)
{
    PasswordCheck *check = (PasswordCheck *)pending;
    dismiss_helper(check);
    g_free(check->name);
    g_free(check->address);
    g_free(check->user);
    json_decref(check->session);
    g_clear_error(&check->refusal);
    g_free(check);
}

static bool is_web_process(const Daemon *daemon, const Caller *caller)
{
    return daemon->policy->web.enabled &&
           (daemon->is_personal || g_str_equal(caller->name, daemon->web_user));
}

static bool begin(PasswordCheck *check, const Caller *caller, Cursor body, GError **error)
{
    Daemon *daemon = check->daemon;
    g_auto(Credentials) given = {0};
    if (!is_web_process(daemon, caller))
        return fail(error, ERROR_DENIED, "only the dashboard takes passwords; use 'fatia login'");
    if (!record_read(&body, credentials_fields, &given, error))
        return false;
    if (!given.user || !given.password || strlen(given.user) > MAX_NAME_LENGTH ||
        strlen(given.password) > MAX_PASSWORD_LENGTH)
        return fail(error, ERROR_LOGIN, "give a name and a password, of up to %d bytes",
                    MAX_NAME_LENGTH);
    check->name = g_ascii_strdown(given.user, -1);
    check->address = g_strdup(given.address ? given.address : "");
    if (!take_turn(daemon->password_login, check, error))
        return false;

    check->helper = web_supervisor_start_helper(daemon->web_supervisor, MESSAGE_CHECK_PASSWORD,
                                                on_verdict, check);
    if (!check->helper)
        return fail(error, ERROR_UNREACHABLE, CANNOT_CHECK);
    daemon->password_login->checks++;
    record_set_text(&given.service, daemon->policy->web.pam_service);
    channel_send(check->helper, message_of(MESSAGE_DONE, credentials_fields, &given));
    return true;
}

AsyncReply *password_login_start(Daemon *daemon, const Caller *caller, Cursor body)
{
    PasswordCheck *check = g_new(PasswordCheck, 1);
    *check = (PasswordCheck){{collect, release}, daemon};
    begin(check, caller, body, &check->refusal);
    return &check->pending;
}
