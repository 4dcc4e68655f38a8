#include "client/environment.h"

#include "base/foreach.h"
#include "base/record.h"
#include "os/environment.h"
#include "os/file.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#define MAX_EXPORT_FILE_BYTES (2U << 20)

static char **add_slurm_variables(char **environment)
{
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_str_has_prefix(*name, "SLURM_"))
            environment = g_environ_setenv(environment, *name, g_getenv(*name), TRUE);
    return environment;
}

static char **basic_environment(void)
{
    return add_slurm_variables(environment_of_user(getpwuid(geteuid())));
}

/* Splits a list at its commas, except within quotes, as in A='1,2'. */
static char **split_items(const char *choice)
{
    GPtrArray *items = g_ptr_array_new();
    for (const char *c = choice; *c; c += *c == ',') {
        GString *item = g_string_new(NULL);
        for (char quote = 0; *c && (quote || *c != ','); c++)
            if (quote ? *c == quote : strchr("'\"", *c) && strchr(c + 1, *c))
                quote = (char)(quote ? 0 : *c);
            else
                g_string_append_c(item, *c);
        g_ptr_array_add(items, g_string_free(item, FALSE));
    }
    g_ptr_array_add(items, NULL);
    return (char **)g_ptr_array_free(items, FALSE);
}

char **export_read_file(const char *name, GError **error)
{
    g_autofree char *path = *name && !name[strspn(name, G_CSET_DIGITS)]
                                ? g_strconcat("/dev/fd/", name, NULL)
                                : g_strdup(name);
    g_autoptr(GString) text = file_read(path, MAX_EXPORT_FILE_BYTES, error);
    if (!text)
        return NULL;
    g_auto(GStrv) variables = strv_split(text->str, text->len + 1);
    return environment_overlay(basic_environment(), variables);
}

bool export_includes_all(const char *choice)
{
    g_auto(GStrv) items = split_items(choice ? choice : "ALL");
    for (char **item = items; *item; item++)
        if (g_ascii_strcasecmp(*item, "ALL") == 0)
            return true;
    return false;
}

/* Adds the variables that `choice` names. Takes ownership of `environment`. */
static char **add_chosen(char **environment, const char *choice)
{
    g_auto(GStrv) items = split_items(choice ? choice : "ALL");
    /* The last value for a name counts. */
    g_autoptr(GHashTable) chosen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (char **item = items; *item; item++) {
        g_auto(GStrv) parts = g_strsplit(*item, "=", 2);
        const char *value = !**item ? NULL : parts[1] ? parts[1] : g_getenv(parts[0]);
        if (value && *parts[0])
            g_hash_table_insert(chosen, g_strdup(parts[0]), g_strjoin("=", parts[0], value, NULL));
    }
    g_autoptr(GPtrArray) variables = g_ptr_array_new();
    FOR_EACH_VALUE(char, variable, chosen)
        g_ptr_array_add(variables, variable);
    g_ptr_array_add(variables, NULL);
    environment = environment_overlay(environment, (char **)variables->pdata);
    return choice ? g_environ_setenv(environment, "SLURM_EXPORT_ENV", choice, TRUE) : environment;
}

char **export_environment(const char *choice)
{
    return add_chosen(export_includes_all(choice) ? g_get_environ() : basic_environment(), choice);
}

char **export_over_user_env(const char *choice)
{
    return add_chosen(export_includes_all(choice) ? g_get_environ() : add_slurm_variables(NULL),
                      choice);
}
