/* fatia-password - checks one password through PAM, or looks up users, as root.
 * See protocol/web.h.
 *
 * It is a program of its own so that no PAM module is ever loaded into the launcher or a monitor.
 */
#include "base/error.h"
#include "os/clock.h"
#include "protocol/message.h"
#include "protocol/web.h"

#include <fcntl.h>
#include <poll.h>
#include <security/pam_appl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { TIMEOUT_SECONDS = 30, MAX_CREDENTIALS_BYTES = 8 << 10 };

/* There is only a password to give, so a prompt for anything else fails. */
static int converse(int count, const struct pam_message **prompts, struct pam_response **answers,
                    void *password)
{
    for (int i = 0; i < count; i++)
        if (prompts[i]->msg_style == PAM_PROMPT_ECHO_ON)
            return PAM_CONV_ERR;
    if (!answers)
        return PAM_SUCCESS;
    *answers = g_new0(struct pam_response, (unsigned)count);
    for (int i = 0; i < count; i++)
        (*answers)[i].resp =
            prompts[i]->msg_style == PAM_PROMPT_ECHO_OFF ? g_strdup(password) : NULL;
    return PAM_SUCCESS;
}

/* Returns the user's name as PAM knows it, or NULL. */
static char *authenticate(const Credentials *given)
{
    if (!given->user || !given->password || !given->service || strchr(given->service, '/'))
        return NULL;
    pam_handle_t *pam = NULL;
    const void *user = NULL;
    int result =
        pam_start(given->service, given->user, &(struct pam_conv){converse, given->password}, &pam);
    if (result != PAM_SUCCESS)
        return NULL;
    pam_set_item(pam, PAM_RHOST, given->address);
    result = pam_authenticate(pam, PAM_SILENT | PAM_DISALLOW_NULL_AUTHTOK);
    if (result == PAM_SUCCESS)
        result = pam_acct_mgmt(pam, PAM_SILENT | PAM_DISALLOW_NULL_AUTHTOK);
    if (result == PAM_SUCCESS)
        result = pam_get_item(pam, PAM_USER, &user);
    char *name = result == PAM_SUCCESS ? g_strdup(user) : NULL;
    pam_end(pam, result);
    return name;
}

/* A password that is only too old does not count, and neither does a module that cannot tell. */
static bool is_refused_by_pam(const UserQuery *query)
{
    pam_handle_t *pam = NULL;
    if (strchr(query->service, '/') ||
        pam_start(query->service, query->user, &(struct pam_conv){converse, ""}, &pam) !=
            PAM_SUCCESS)
        return false;
    int result = pam_acct_mgmt(pam, PAM_SILENT);
    pam_end(pam, result);
    return result == PAM_ACCT_EXPIRED || result == PAM_PERM_DENIED || result == PAM_AUTH_ERR ||
           result == PAM_AUTHTOK_EXPIRED;
}

static UserStatus status_of_entry(const struct passwd *user)
{
    if (!user)
        return (UserStatus){USER_UNKNOWN};
    return (UserStatus){.state = USER_VALID,
                        .user = g_strdup(user->pw_name),
                        .uid = user->pw_uid,
                        .gid = user->pw_gid};
}

static UserStatus look_up(const UserQuery *query)
{
    if (query->kind == QUERY_BY_UID)
        return status_of_entry(getpwuid(query->uid));
    if (!query->user)
        return (UserStatus){USER_UNKNOWN};
    if (query->kind == QUERY_BY_NAME)
        return status_of_entry(getpwnam(query->user));
    UserStatus status = {user_state(query->user, query->uid, clock_now())};
    if (status.state == USER_VALID && query->service)
        status.locks = (user_password_is_locked(query->user) ? LOCK_PASSWORD : 0) |
                       (is_refused_by_pam(query) ? LOCK_PAM : 0);
    return status;
}

static bool answer_query(const Message *request)
{
    UserQuery query = {0};
    g_auto(UserStatus) status = {USER_UNKNOWN};
    if (message_read(request, user_query_fields, &query, NULL))
        status = look_up(&query);
    record_clear(user_query_fields, &query);
    g_autoptr(Message) reply = message_of(MESSAGE_DONE, user_status_fields, &status);
    return message_send(HELPER_FD, reply, NULL);
}

/* The daemon cannot signal a process of root's, so it closes the socket to end a hung lookup. */
static void *exit_on_hangup(void *unused)
{
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){HELPER_FD, POLLRDHUP}, 1, -1));
    _exit(0);
}

static G_GNUC_NORETURN void answer_queries(const Message *first)
{
    g_thread_unref(g_thread_new("hangup", exit_on_hangup, NULL));
    alarm(0);
    for (bool is_open = answer_query(first); is_open;) {
        g_autoptr(Message) next = message_receive(HELPER_FD, MAX_CREDENTIALS_BYTES, NULL);
        is_open = next && answer_query(next);
    }
    _exit(0);
}

int main(void)
{
    alarm(TIMEOUT_SECONDS);
    g_auto(Credentials) given = {0};
    fcntl(HELPER_FD, F_SETFD, FD_CLOEXEC);
    g_autoptr(Message) request = message_receive(HELPER_FD, MAX_CREDENTIALS_BYTES, NULL);
    if (request && message_kind(request) == MESSAGE_CHECK_USER)
        answer_queries(request);
    if (!request || !message_read(request, credentials_fields, &given, NULL)) {
        fputs(PASSWORD_PROGRAM " is started by fatiad, not by hand\n", stderr);
        return 2;
    }
    g_autofree char *user = authenticate(&given);
    g_auto(UserStatus) status = status_of_entry(user ? getpwnam(user) : NULL);
    g_autoptr(GError) refusal = g_error_new(FATIA_ERROR, ERROR_LOGIN, "PAM refused");
    g_autoptr(Message) reply = user ? message_of(MESSAGE_DONE, user_status_fields, &status)
                                    : message_create_error(refusal);
    return !message_send(HELPER_FD, reply, NULL);
}
