#include "daemon/web/logins.h"

#include "base/clock.h"
#include "base/error.h"
#include "protocol/web.h"

#include <pwd.h>
#include <sodium.h>

#define LINK_LASTS (5 * MINUTE)

enum { TOKEN_BYTES = 32, MOST_LOGINS = 50, NOBODY = 65534 };

static char *digest_of(const char *token)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
}

json_t *login_issue(const Daemon *daemon, LoginKind kind, const char *user, uid_t uid)
{
    unsigned char secret[TOKEN_BYTES];
    char token[2 * TOKEN_BYTES + 1];
    randombytes_buf(secret, sizeof secret);
    sodium_bin2hex(token, sizeof token, secret, sizeof secret);

    Instant now = clock_now();
    Instant expires = kind == LOGIN_METRICS ? NEVER
                      : kind == LOGIN_LINK  ? now + LINK_LASTS
                                            : now + daemon->policy->web.login_lasts;
    g_autofree char *digest = digest_of(token);
    store_add_login(daemon->store, &(Login){digest, kind, (char *)user, uid, expires},
                    kind == LOGIN_METRICS ? 1 : MOST_LOGINS, now);
    return json_pack("{ss so}", "token", token, "expiry_time", json_of_instant(expires));
}

Login *login_find(const Daemon *daemon, const char *token, LoginKind kind)
{
    g_autofree char *digest = digest_of(token ? token : "");
    g_autoptr(Login) login = store_find_login(daemon->store, digest, clock_now());
    if (!login || login->kind != kind)
        return NULL;
    const struct passwd *user = kind == LOGIN_METRICS ? NULL : getpwnam(login->user);
    return kind == LOGIN_METRICS || (user && user->pw_uid == login->uid) ? g_steal_pointer(&login)
                                                                         : NULL;
}

Message *login_unwrap(const Daemon *daemon, const Message *wrapped, Caller *caller, GError **error)
{
    Bearer bearer = {0};
    Unread body = message_body(wrapped);
    bool is_read =
        record_read(&body, bearer_fields, &bearer, NULL) && bearer.kind < MESSAGE_KIND_COUNT;
    g_autoptr(Login) login = is_read
                                 ? login_find(daemon, bearer.token,
                                              bearer.is_for_metrics ? LOGIN_METRICS : LOGIN_SESSION)
                                 : NULL;
    g_free(bearer.token);
    if (!login) {
        fail(error, ERROR_LOGIN,
             bearer.is_for_metrics
                 ? "give the token of 'fatia admin metrics-token' as a bearer token"
                 : "log in first");
        return NULL;
    }
    g_free(caller->name);
    *caller =
        (Caller){bearer.is_for_metrics ? NOBODY : login->uid, NOBODY, g_steal_pointer(&login->user),
                 .login = g_steal_pointer(&login->digest), .is_scraper = bearer.is_for_metrics};
    return g_byte_array_append(message_create(bearer.kind), body.next, body.left);
}
