/* web.h - the messages of fatia-web, which serves the dashboard, and of fatia-password.
 *
 * The daemon sends the launcher a packet, START_WEB or CHECK_PASSWORD, with one end of a socket.
 * The launcher starts the program with that as HELPER_FD, and has no more to do with it:
 *
 *   fatia-web        <- WebSetup      -> WebAddress; it exits when the socket closes
 *   fatia-password   <- Credentials   -> UserStatus, of the user whom PAM let in
 *
 * Each of those records is sent as a MESSAGE_DONE. An answer may be a MESSAGE_ERROR instead.
 *
 * In place of Credentials, fatia-password may be sent any number of CHECK_USER, each a UserQuery.
 * It answers each with a UserStatus, in order, and exits when the socket closes, even if a lookup
 * hangs.
 *
 * The web process has no rights of its own. It sends LOG_IN for a password, and wraps each request
 * of a person who has logged in in WITH_TOKEN, with the token that the daemon gave for them. */
#pragma once

#include "base/record.h"
#include "os/user.h"

#define WEB_PROGRAM "fatia-web"
#define PASSWORD_PROGRAM "fatia-password"

enum { HELPER_FD = 3 };

typedef struct {
    char *socket_path;
    char *listen, *url;
    char *certificate, *key;
    bool is_behind_tls_proxy;
} WebSetup;

typedef struct {
    char *url;
} WebAddress;

typedef struct {
    char *user, *password;
    char *address; /* of the browser */
    char *service; /* PAM's; the daemon fills it in */
} Credentials;

/* A query asks whether a name and a uid are still a user, or looks a user up by uid or by name. */
typedef enum { QUERY_VALIDITY, QUERY_BY_UID, QUERY_BY_NAME } QueryKind;

typedef struct {
    QueryKind kind;
    char *user;
    uid_t uid;
    char *service; /* PAM's, or NULL if the locks are not wanted */
} UserQuery;

/* A lock ends a login only if it appears after the login was made. Some users always have one: they
 * use an SSH key, or the policy does not list them. The values are stored. */
enum { LOCK_PASSWORD = 1, LOCK_PAM = 2, LOCK_POLICY = 4 };

typedef struct {
    UserState state;
    unsigned locks;
    char *user; /* `user`, `uid` and `gid` answer a query by uid or by name */
    uid_t uid;
    gid_t gid;
} UserStatus;

/* The body of a request of `kind` follows this record. */
typedef struct {
    char *token;
    bool is_for_metrics;
    unsigned kind;
} TokenAuth;

extern const Field web_setup_fields[], web_address_fields[], credentials_fields[],
    token_auth_fields[], user_query_fields[], user_status_fields[];

void credentials_clear(Credentials *credentials);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Credentials, credentials_clear)

RECORD_DEFINE_CLEAR(UserStatus, user_status_clear, user_status_fields)
