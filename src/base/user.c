#include "base/user.h"

#include "base/error.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

char *user_name(uid_t uid)
{
    const struct passwd *user = getpwuid(uid);
    return user ? g_strdup(user->pw_name) : g_strdup_printf("%u", uid);
}

char *group_name(gid_t gid)
{
    const struct group *group = getgrgid(gid);
    return group ? g_strdup(group->gr_name) : g_strdup_printf("%u", gid);
}

bool user_become(const char *name, uid_t uid, gid_t own_gid, gid_t wanted_gid, GError **error)
{
    if (initgroups(name, own_gid) < 0)
        return fail_errno(error, "cannot take the groups of %s", name);
    /* The group database, not the caller, says which groups a user may have. */
    gid_t gid = wanted_gid != getgid() && group_member(wanted_gid) ? wanted_gid : own_gid;
    if (setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0)
        return fail_errno(error, "cannot become %s", name);
    return uid == 0 || setuid(0) != 0 || fail(error, ERROR_FAILED, "root could be regained");
}
