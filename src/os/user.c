#include "os/user.h"

#include "os/local_users.h"
#include "os/task.h"

#include <grp.h>
#include <shadow.h>
#include <string.h>
#include <unistd.h>

/* How long a command waits for its own user's name. */
#define OWN_NAME_TIMEOUT SECOND

enum { MAX_ENTRY_SIZE = 16 << 10 };

typedef struct {
    struct passwd entry;
    struct passwd *found; /* NULL if there is no such user */
    char texts[MAX_ENTRY_SIZE];
} OwnEntry;

static void look_up_own_entry(void *data, const atomic_bool *is_cancelled)
{
    OwnEntry *own = data;
    getpwuid_r(geteuid(), &own->entry, own->texts, sizeof own->texts, &own->found);
}

/* Returns the caller's name, or NULL. It uses $USER while the directory is down or hangs. Otherwise
 * scancel would hang too, and "squeue --me" would list nothing, as if the jobs had ended. That
 * grants no rights, since the daemon takes the uid from the kernel. */
static char *find_own_name(void)
{
    char *local = local_user_name(geteuid());
    if (local)
        return local;
    const char *fallback = g_getenv("USER");
    bool has_fallback =
        fallback && *fallback && !local_user_find(fallback, &(uid_t){0}, &(gid_t){0});

    g_autofree OwnEntry *own = g_new0(OwnEntry, 1);
    Task *task = task_start(look_up_own_entry, NULL, own);
    if (!task_wait(task, has_fallback ? OWN_NAME_TIMEOUT : NEVER)) {
        own = NULL; /* the task frees it */
        task_abandon(task, g_free);
    } else if (own->found && *own->found->pw_name) {
        return g_strdup(own->found->pw_name);
    }
    return has_fallback ? g_strdup(fallback) : NULL;
}

char *user_name(uid_t uid)
{
    char *name = NULL;
    if (uid == geteuid()) {
        name = find_own_name();
    } else {
        const struct passwd *user = getpwuid(uid);
        name = g_strdup(user ? user->pw_name : NULL);
    }
    return name ? name : g_strdup_printf("%u", uid);
}

char *group_name(gid_t gid)
{
    const struct group *group = getgrgid(gid);
    return group ? g_strdup(group->gr_name) : g_strdup_printf("%u", gid);
}

const struct passwd *user_find(const char *name, uid_t uid)
{
    const struct passwd *user = getpwuid(uid);
    if (user && g_str_equal(user->pw_name, name))
        return user;
    user = getpwnam(name); /* a uid may have two names */
    return user && user->pw_uid == uid ? user : NULL;
}

UserState user_state(const char *name, uid_t uid, Instant now)
{
    /* Any one lookup may fail in an outage, so only an entry of someone else proves a change. */
    const struct passwd *user = getpwuid(uid);
    if (!user || !g_str_equal(user->pw_name, name)) {
        bool is_uid_taken = user != NULL;
        user = getpwnam(name);
        if (!user)
            return is_uid_taken ? USER_REPLACED : USER_UNKNOWN;
        if (user->pw_uid != uid)
            return USER_REPLACED;
    }
    /* This follows pam_unix, so "chage -E 0" counts as expired. */
    const struct spwd *shadow = getspnam(name);
    return shadow && shadow->sp_expire >= 0 && now / DAY >= shadow->sp_expire ? USER_EXPIRED
                                                                              : USER_VALID;
}

char *user_state_describe(UserState state, const char *name, uid_t uid)
{
    if (state == USER_EXPIRED)
        return g_strdup_printf("the Unix account of %s has expired", name);
    if (state == USER_REPLACED)
        return g_strdup_printf("the name %s and the uid %u no longer belong to the same user", name,
                               uid);
    return g_strdup_printf("the user %s has been deleted, or the user directory does not answer",
                           name);
}

bool user_password_is_locked(const char *name)
{
    const struct spwd *shadow = getspnam(name);
    const char *password = shadow && shadow->sp_pwdp ? shadow->sp_pwdp : "";
    return *password == '!' && password[strspn(password, "!")];
}
