#include "os/local_users.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>

enum { MAX_LINE = 4096 };

/* Finds `name`, or `uid` if that is NULL. The strings of `entry` point into `line`. */
static bool find_entry(const char *name, uid_t uid, struct passwd *entry, char line[MAX_LINE])
{
    FILE *file = fopen("/etc/passwd", "re");
    if (!file)
        return false;
    bool is_found = false;
    for (struct passwd *read; !is_found && fgetpwent_r(file, entry, line, MAX_LINE, &read) == 0;) {
        bool is_nis_rule = *entry->pw_name == '+' || *entry->pw_name == '-';
        is_found =
            !is_nis_rule && (name ? g_str_equal(entry->pw_name, name) : entry->pw_uid == uid);
    }
    fclose(file);
    return is_found;
}

char *local_user_name(uid_t uid)
{
    struct passwd entry;
    char line[MAX_LINE];
    return find_entry(NULL, uid, &entry, line) ? g_strdup(entry.pw_name) : NULL;
}

bool local_user_find(const char *name, uid_t *uid, gid_t *gid)
{
    struct passwd entry;
    char line[MAX_LINE];
    if (!find_entry(name, 0, &entry, line))
        return false;
    *uid = entry.pw_uid;
    *gid = entry.pw_gid;
    return true;
}

GArray *local_user_groups(const char *name, gid_t own_gid)
{
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(gid_t));
    g_array_append_val(groups, own_gid);
    FILE *file = fopen("/etc/group", "re");
    if (!file)
        return groups;
    for (const struct group *group; (group = fgetgrent(file));)
        if (*group->gr_name != '+' && *group->gr_name != '-' && group->gr_gid != own_gid &&
            g_strv_contains((const char *const *)group->gr_mem, name))
            g_array_append_val(groups, group->gr_gid);
    fclose(file);
    return groups;
}
