#include "daemon/web/porter.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "daemon/report.h"
#include "daemon/web/keeper.h"
#include "daemon/web/logins.h"
#include "protocol/web.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

/* Past its free tries, a name or an address must wait a second, and twice as long after each
 * failure. The longest wait is short, since anyone can cause it for anyone's name. */
#define LONGEST_WAIT MINUTE
#define FORGET_AFTER (15 * MINUTE)

enum {
    FREE_FOR_NAME = 5,
    FREE_FOR_ADDRESS = 20,
    MOST_CHECKS = 8,
    LONGEST_NAME = 256,
    LONGEST_PASSWORD = 1024
};

typedef struct {
    int count;
    Duration last; /* by clock_uptime */
} Tries;

struct Porter {
    GHashTable *tries; /* by "name NAME" or "address ADDRESS" */
    int checks;        /* under way */
};

typedef struct {
    Pending pending;
    Daemon *daemon;
    Channel *helper;
    char *name_key, *address_key;
    char *user; /* once PAM has agreed */
    GError *refusal;
} Check;

Porter *porter_create(void)
{
    return g_memdup2(&(Porter){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)},
                     sizeof(Porter));
}

void porter_destroy(Porter *porter)
{
    g_hash_table_unref(porter->tries);
    g_free(porter);
}

static gboolean is_stale(void *key, void *tries, void *now)
{
    return *(Duration *)now - ((Tries *)tries)->last > FORGET_AFTER;
}

static Duration time_to_wait(const Porter *porter, const char *key, int free, Duration now)
{
    const Tries *tries = g_hash_table_lookup(porter->tries, key);
    return tries && tries->count >= free
               ? tries->last + MIN(SECOND << MIN(tries->count - free, 16), LONGEST_WAIT) - now
               : 0;
}

static void count_try(Porter *porter, const char *key, Duration now)
{
    const Tries *before = g_hash_table_lookup(porter->tries, key);
    Tries tries = {before ? before->count + 1 : 1, now};
    g_hash_table_insert(porter->tries, g_strdup(key), g_memdup2(&tries, sizeof tries));
}

/* A try counts as a failure from its start, so that many at once gain nothing. */
static bool take_turn(Porter *porter, const Check *check, GError **error)
{
    Duration now = clock_uptime();
    g_hash_table_foreach_remove(porter->tries, is_stale, &now);
    Duration wait = MAX(time_to_wait(porter, check->name_key, FREE_FOR_NAME, now),
                        time_to_wait(porter, check->address_key, FREE_FOR_ADDRESS, now));
    if (wait > 0 || porter->checks >= MOST_CHECKS)
        return fail(error, ERROR_TOO_SOON,
                    "too many tries; wait %d s, or use the link of 'fatia login'",
                    (int)(MAX(wait, 0) / SECOND) + 1);
    count_try(porter, check->name_key, now);
    count_try(porter, check->address_key, now);
    return true;
}

static void dismiss_helper(Check *check)
{
    check->daemon->porter->checks -= check->helper != NULL;
    g_clear_pointer(&check->helper, channel_destroy);
}

static void on_verdict(void *context, const Message *message)
{
    Check *check = context;
    g_auto(Credentials) known = {0};
    g_autoptr(GError) error = NULL;
    if (message && message_check_reply(message, &error) &&
        message_read(message, credentials_fields, &known, &error))
        check->user = g_steal_pointer(&known.user);
    else if (!error || error->code != ERROR_LOGIN)
        log_line("warning: cannot check a password: %s",
                 error ? error->message : "PAM did not answer");
    dismiss_helper(check);
}

static Message *let_in(Check *check, GError **error)
{
    Daemon *daemon = check->daemon;
    const struct passwd *user = check->user ? getpwnam(check->user) : NULL;
    if (!user || user->pw_uid == 0 || (daemon->is_personal && user->pw_uid != geteuid())) {
        log_line("a login failed, from %s", check->address_key);
        fail(error, ERROR_LOGIN, "that name and password do not match");
        return NULL;
    }
    g_hash_table_remove(daemon->porter->tries, check->name_key);
    Tries *of_address = g_hash_table_lookup(daemon->porter->tries, check->address_key);
    if (of_address)
        of_address->count--;
    g_autoptr(json_t) session = login_issue(daemon, LOGIN_SESSION, user->pw_name, user->pw_uid);
    json_object_set_new(session, "now", json_of_instant(clock_now()));
    return store_commit(daemon->store, error) ? report_reply(g_steal_pointer(&session)) : NULL;
}

static Message *collect(Pending *pending)
{
    Check *check = (Check *)pending;
    if (check->helper)
        return NULL;
    Message *reply = check->refusal ? NULL : let_in(check, &check->refusal);
    return reply ? reply : message_create_error(check->refusal);
}

static void release(Pending *pending)
{
    Check *check = (Check *)pending;
    dismiss_helper(check);
    g_free(check->name_key);
    g_free(check->address_key);
    g_free(check->user);
    g_clear_error(&check->refusal);
    g_free(check);
}

static bool is_web_process(const Daemon *daemon, const Caller *caller)
{
    return daemon->policy->web.enabled &&
           (daemon->is_personal || g_str_equal(caller->name, daemon->web_user));
}

static bool begin(Check *check, const Caller *caller, Unread body, GError **error)
{
    Daemon *daemon = check->daemon;
    g_auto(Credentials) given = {0};
    if (!is_web_process(daemon, caller))
        return fail(error, ERROR_DENIED, "only the dashboard takes passwords; use 'fatia login'");
    if (!record_read(&body, credentials_fields, &given, error))
        return false;
    if (!given.user || !given.password || strlen(given.user) > LONGEST_NAME ||
        strlen(given.password) > LONGEST_PASSWORD)
        return fail(error, ERROR_LOGIN, "give a name and a password, of up to %d bytes",
                    LONGEST_NAME);
    g_autofree char *folded = g_ascii_strdown(given.user, -1);
    check->name_key = g_strconcat("name ", folded, NULL);
    check->address_key = g_strconcat("address ", given.address, NULL);
    if (!take_turn(daemon->porter, check, error))
        return false;

    check->helper = keeper_summon(daemon->keeper, MESSAGE_CHECK_PASSWORD, on_verdict, check);
    if (!check->helper)
        return fail(error, ERROR_UNREACHABLE, "passwords cannot be checked now; try again");
    daemon->porter->checks++;
    record_set_text(&given.service, daemon->policy->web.pam_service);
    channel_send(check->helper, message_of(MESSAGE_DONE, credentials_fields, &given));
    return true;
}

Pending *porter_admit(Daemon *daemon, const Caller *caller, Unread body)
{
    Check *check = g_new(Check, 1);
    *check = (Check){{collect, release}, daemon};
    begin(check, caller, body, &check->refusal);
    return &check->pending;
}
