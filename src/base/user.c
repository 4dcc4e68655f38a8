#include "base/user.h"

#include <glib.h>
#include <grp.h>
#include <pwd.h>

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
