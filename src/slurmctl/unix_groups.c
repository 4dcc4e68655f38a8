#include "slurmctl/unix_groups.h"

#include "slurmctl/config.h"

#include <errno.h>
#include <glib-unix.h>
#include <grp.h>
#include <pwd.h>

enum { FIRST_BUFFER_SIZE = 1 << 14, MAX_BUFFER_SIZE = 1 << 26 };

/* Appends the members that the group lists, and adds its id to `ids`. */
static void add_group(GString *members, GHashTable *ids, const char *name)
{
    for (size_t size = FIRST_BUFFER_SIZE; size <= MAX_BUFFER_SIZE; size *= 2) {
        g_autofree char *buffer = g_malloc(size);
        struct group entry;
        struct group *found = NULL;
        if (getgrnam_r(name, &entry, buffer, size, &found) == ERANGE)
            continue;
        if (!found)
            return;
        g_hash_table_add(ids, GUINT_TO_POINTER(found->gr_gid));
        for (char **member = found->gr_mem; *member; member++)
            g_string_append_printf(members, ",%s", *member);
        return;
    }
}

char *unix_groups_list_members(const json_t *config, const char *groups)
{
    GString *members = g_string_new("root");
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    g_auto(GStrv) names = g_strsplit(groups, ",", -1);
    for (char **name = names; *name; name++)
        add_group(members, ids, *name);
    FOR_EACH_MEMBER(name, user, config_part(config, PART_USER)) {
        g_autofree struct passwd *entry = g_unix_get_passwd_entry(name, NULL);
        if (entry && g_hash_table_contains(ids, GUINT_TO_POINTER(entry->pw_gid)))
            g_string_append_printf(members, ",%s", name);
    }
    return g_string_free(members, FALSE);
}
