#include "daemon/auth/sessions.h"

#include "admission/admit.h"
#include "base/error.h"
#include "daemon/auth/directory.h"
#include "os/clock.h"

#include <sodium.h>

#define LINK_LIFETIME (5 * MINUTE)

/* The requests of one page share a check of their user. */
#define CHECK_LIFETIME (5 * SECOND)

enum { TOKEN_BYTES = 32, MAX_LOGINS = 50, NOBODY = 65534 };

static char *digest_of(const char *token)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
}

static bool is_admin(const Daemon *daemon, const char *user, uid_t uid)
{
    return caller_is_admin(daemon, &(Caller){.uid = uid, .name = (char *)user});
}

/* Returns the user's locks as of the last check. */
static unsigned find_locks(const Daemon *daemon, const char *user, uid_t uid)
{
    const UserCheck *check = directory_last_login_check(daemon->directory, user, uid);
    bool is_in_policy =
        is_admin(daemon, user, uid) || admit_user(daemon->policy, user, clock_now(), NULL);
    return (check ? check->locks : 0) | (is_in_policy ? 0 : LOCK_POLICY);
}

json_t *login_issue(const Daemon *daemon, LoginKind kind, const char *user, uid_t uid)
{
    unsigned char secret[TOKEN_BYTES];
    char token[2 * TOKEN_BYTES + 1];
    randombytes_buf(secret, sizeof secret);
    sodium_bin2hex(token, sizeof token, secret, sizeof secret);

    Instant now = clock_now();
    Duration lifetime = kind == LOGIN_LINK ? LINK_LIFETIME : daemon->policy->web.login_lasts;
    Instant expires = kind == LOGIN_METRICS ? NEVER : now + lifetime;
    g_autofree char *digest = digest_of(token);
    Login login = {.digest = digest,
                   .kind = kind,
                   .user = (char *)user,
                   .uid = uid,
                   .expires = expires,
                   .locks = kind == LOGIN_METRICS ? 0 : find_locks(daemon, user, uid)};
    store_add_login(daemon->store, &login, kind == LOGIN_METRICS ? 1 : MAX_LOGINS, now);
    return json_pack("{ss so}", "token", token, "expiry_time", json_of_instant(expires));
}

Login *login_find(const Daemon *daemon, const char *token, LoginKind kind)
{
    g_autofree char *digest = digest_of(token ? token : "");
    g_autoptr(Login) login = store_find_login(daemon->store, digest, clock_now());
    return login && login->kind == kind ? g_steal_pointer(&login) : NULL;
}

Message *login_unwrap(const Daemon *daemon, const Message *wrapped, Caller *caller, GError **error)
{
    TokenAuth auth = {0};
    Cursor body = message_body(wrapped);
    bool is_read =
        record_read(&body, token_auth_fields, &auth, NULL) && auth.kind < MESSAGE_KIND_COUNT;
    LoginKind kind = auth.is_for_metrics ? LOGIN_METRICS : LOGIN_SESSION;
    g_autoptr(Login) login = is_read ? login_find(daemon, auth.token, kind) : NULL;
    g_free(auth.token);
    if (!login)
        return fail_null(error, ERROR_LOGIN,
                         auth.is_for_metrics
                             ? "give the token of 'fatia admin metrics-token' as a bearer token"
                             : "log in first");
    g_free(caller->name);
    *caller = (Caller){.uid = auth.is_for_metrics ? NOBODY : login->uid,
                       .gid = NOBODY,
                       .name = g_steal_pointer(&login->user),
                       .connected_at = caller->connected_at,
                       .login = g_steal_pointer(&login->digest),
                       .is_scraper = auth.is_for_metrics};
    return g_byte_array_append(message_create(auth.kind), body.next, body.left);
}

bool login_check_user(const Daemon *daemon, const char *user, uid_t uid, Duration asked_at,
                      GError **error)
{
    const UserCheck *check =
        directory_check(daemon->directory, CHECK_LOGIN, user, uid, asked_at - CHECK_LIFETIME);
    if (!check)
        return false;
    if (user_check_suggests_outage(check)) /* ERROR_LOGIN would open the login page. */
        return fail(error, ERROR_UNREACHABLE,
                    "the user directory does not answer for %s; try again later", user);
    if (check->state != USER_VALID) {
        g_autofree char *cause = user_state_describe(check->state, user, uid);
        return fail(error, ERROR_LOGIN, "%s; ask an admin", cause);
    }
    const User *listed = name_table_find(&daemon->policy->users, user);
    bool has_expired =
        listed && listed->expires && listed->expires < date_of(clock_now(), daemon->policy->zone);
    return !has_expired || is_admin(daemon, user, uid) ||
           fail(error, ERROR_LOGIN, "%s's access has expired; ask an admin to extend it", user);
}

/* A login that is refused is also ended, so that lifting a lock does not bring it back. But it is
 * kept if the user is only unknown, or only refused by PAM, since an outage causes both. */
static bool check_login(const Daemon *daemon, const Login *login, Duration asked_at, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    bool is_final = false;
    if (login_check_user(daemon, login->user, login->uid, asked_at, &refusal)) {
        unsigned new_locks = find_locks(daemon, login->user, login->uid) & ~login->locks;
        if (!new_locks)
            return true;
        is_final = new_locks != LOCK_PAM;
        fail(&refusal, ERROR_LOGIN,
             "%s has been locked, or removed from the policy, since this login; ask an admin",
             login->user);
    } else if (refusal) {
        const UserCheck *check =
            directory_last_login_check(daemon->directory, login->user, login->uid);
        is_final = !check || check->state != USER_UNKNOWN;
    }
    if (is_final)
        store_drop_login(daemon->store, login->digest);
    if (refusal)
        g_propagate_error(error, g_steal_pointer(&refusal));
    return false;
}

bool login_check_request(const Daemon *daemon, const Caller *caller, const Command *command,
                         const CommandRequest *request, Duration asked_at, GError **error)
{
    if (caller->login && !caller->is_scraper) {
        g_autoptr(Login) login = store_find_login(daemon->store, caller->login, clock_now());
        if (!login)
            return fail(error, ERROR_LOGIN, "log in first");
        if (!check_login(daemon, login, asked_at, error))
            return false;
    }
    unsigned flags = command ? command->flags : 0;
    if ((flags & CMD_MAKES_LOGIN) && daemon->policy->web.enabled)
        return login_check_user(daemon, caller->name, caller->uid, asked_at, error);
    if (!(flags & CMD_REDEEMS_LINK))
        return true;
    /* A link that is unknown passes, and its handler refuses it. */
    g_autoptr(Login) link = login_find(daemon, command_request_argument(request, 0), LOGIN_LINK);
    return !link || check_login(daemon, link, asked_at, error);
}
