#include "daemon/auth/password_login.h"

#include "base/error.h"
#include "base/log.h"
#include "daemon/auth/sessions.h"
#include "daemon/handlers/json.h"
#include "daemon/web_supervisor.h"
#include "os/clock.h"
#include "protocol/web.h"

#include <string.h>
#include <unistd.h>

#define CANNOT_CHECK "passwords cannot be checked now; try again"

/* After its free tries, a name or an address must wait a second, and twice as long after each
 * failure. The longest wait is short, since anyone can cause it for anyone's name. */
enum { FREE_FOR_NAME = 5, FREE_FOR_ADDRESS = 20 };
#define MAX_WAIT MINUTE
#define FORGET_AFTER (15 * MINUTE)

enum { MAX_CHECKS = 8, MAX_NAME_LENGTH = 256, MAX_PASSWORD_LENGTH = 1024 };

typedef struct {
    int count;
    Duration last; /* by clock_uptime */
} Tries;

struct PasswordLogin {
    GHashTable *by_name, *by_address; /* Tries */
    int checks;                       /* under way */
};

typedef struct {
    AsyncReply pending;
    Daemon *daemon;
    Channel *helper;
    char *name, *address; /* as given, but the name is in lower case */
    char *user;           /* NULL until PAM has accepted the password */
    uid_t uid;
    Duration agreed_at; /* by clock_uptime */
    json_t *session;    /* the reply, which is sent once the login is stored */
    bool is_stored;
    GError *refusal;
} PasswordCheck;

PasswordLogin *password_login_create(void)
{
    return NEW(PasswordLogin,
               .by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
               .by_address = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free));
}

void password_login_destroy(PasswordLogin *login)
{
    g_hash_table_unref(login->by_name);
    g_hash_table_unref(login->by_address);
    g_free(login);
}

static gboolean is_stale(void *key, void *tries, void *now)
{
    return *(Duration *)now - ((Tries *)tries)->last > FORGET_AFTER;
}

static Duration time_to_wait(GHashTable *table, const char *key, int free_tries)
{
    Duration now = clock_uptime();
    g_hash_table_foreach_remove(table, is_stale, &now);
    const Tries *tries = g_hash_table_lookup(table, key);
    if (!tries || tries->count < free_tries)
        return 0;
    Duration delay = MIN(SECOND << MIN(tries->count - free_tries, 16), MAX_WAIT);
    return MAX(tries->last + delay - now, 0);
}

static void count_try(GHashTable *table, const char *key)
{
    const Tries *before = g_hash_table_lookup(table, key);
    Tries tries = {before ? before->count + 1 : 1, clock_uptime()};
    g_hash_table_insert(table, g_strdup(key), g_memdup2(&tries, sizeof tries));
}

/* Counts a try, or fails if it comes too soon. It counts as a failure from its start, so that many
 * tries at once gain nothing. */
static bool throttle(PasswordLogin *login, const PasswordCheck *check, GError **error)
{
    Duration for_name = time_to_wait(login->by_name, check->name, FREE_FOR_NAME);
    Duration for_address = time_to_wait(login->by_address, check->address, FREE_FOR_ADDRESS);
    Duration wait = MAX(for_name, for_address);
    if (wait > 0 || login->checks >= MAX_CHECKS)
        return fail(error, ERROR_TOO_SOON,
                    "too many tries; wait %d s, or use the link of 'fatia login'",
                    (int)(wait / SECOND) + 1);
    count_try(login->by_name, check->name);
    count_try(login->by_address, check->address);
    return true;
}

static void stop_helper(PasswordCheck *check)
{
    check->daemon->password_login->checks -= check->helper != NULL;
    g_clear_pointer(&check->helper, channel_destroy);
}

static void on_answer(void *context, const Message *message)
{
    PasswordCheck *check = context;
    g_auto(UserStatus) found = {0};
    g_autoptr(GError) error = NULL;
    if (message && message_check_reply(message, &error) &&
        message_read(message, user_status_fields, &found, &error)) {
        bool is_allowed = found.uid != 0 && (!check->daemon->is_personal || found.uid == geteuid());
        check->user = is_allowed ? g_strdup(found.user) : NULL;
        check->uid = found.uid;
        check->agreed_at = clock_uptime();
    } else if (!error || error->code != ERROR_LOGIN) {
        log_line("warning: cannot check a password: %s",
                 error ? error->message : "PAM did not answer");
        fail(&check->refusal, ERROR_UNREACHABLE, CANNOT_CHECK);
    }
    stop_helper(check);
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
static void log_in(PasswordCheck *check, GError **error)
{
    Daemon *daemon = check->daemon;
    if (!check->user) {
        log_line("a login failed, from address %s", check->address);
        fail(error, ERROR_LOGIN, "that name and password do not match");
        return;
    }
    if (!login_check_user(daemon, check->user, check->uid, check->agreed_at, error))
        return;
    /* A right password clears the name, but takes only this try from the address. */
    g_hash_table_remove(daemon->password_login->by_name, check->name);
    Tries *of_address = g_hash_table_lookup(daemon->password_login->by_address, check->address);
    if (of_address)
        of_address->count--;
    check->session = login_issue(daemon, LOGIN_SESSION, check->user, check->uid);
    json_object_set_new(check->session, "now", json_of_instant(clock_now()));
    store_after_commit(daemon->store, on_login_committed, check);
}

static void advance(AsyncReply *pending)
{
    PasswordCheck *check = (PasswordCheck *)pending;
    if (check->helper)
        return;
    if (!check->refusal && !check->session)
        log_in(check, &check->refusal);
    if (check->refusal)
        async_reply_fail(pending, check->refusal);
    else if (check->is_stored)
        pending->reply = json_reply(g_steal_pointer(&check->session));
    pending->is_done = pending->reply;
}

static void release(AsyncReply *pending)
{
    PasswordCheck *check = (PasswordCheck *)pending;
    stop_helper(check);
    g_free(check->name);
    g_free(check->address);
    g_free(check->user);
    json_decref(check->session);
    g_clear_error(&check->refusal);
    g_free(check);
}

static bool begin(PasswordCheck *check, const Caller *caller, Cursor body, GError **error)
{
    Daemon *daemon = check->daemon;
    g_auto(Credentials) given = {0};
    bool is_web_process = daemon->is_personal || g_str_equal(caller->name, daemon->web_user);
    if (!daemon->policy->web.enabled || !is_web_process)
        return fail(error, ERROR_DENIED, "only the dashboard takes passwords; use 'fatia login'");
    if (!record_read(&body, credentials_fields, &given, error))
        return false;
    if (!given.user || !given.password || strlen(given.user) > MAX_NAME_LENGTH ||
        strlen(given.password) > MAX_PASSWORD_LENGTH)
        return fail(error, ERROR_LOGIN, "give a name and a password, of up to %d bytes",
                    MAX_NAME_LENGTH);
    check->name = g_ascii_strdown(given.user, -1);
    check->address = g_strdup(given.address ? given.address : "");
    if (!throttle(daemon->password_login, check, error))
        return false;

    check->helper = web_supervisor_start_helper(daemon->web_supervisor, MESSAGE_CHECK_PASSWORD,
                                                on_answer, check);
    if (!check->helper)
        return fail(error, ERROR_UNREACHABLE, CANNOT_CHECK);
    daemon->password_login->checks++;
    record_set_text(&given.service, daemon->policy->web.pam_service);
    channel_send(check->helper, message_of(MESSAGE_DONE, credentials_fields, &given));
    return true;
}

AsyncReply *password_login_start(Daemon *daemon, const Caller *caller, Cursor body)
{
    PasswordCheck *check = NEW(PasswordCheck, {release, advance}, daemon);
    begin(check, caller, body, &check->refusal);
    return &check->pending;
}
