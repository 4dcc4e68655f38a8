#include "os/environment.h"

#include "base/text.h"

#include <string.h>

char **environment_set(char **environment, const char *name, const char *format, ...)
{
    g_autofree char *value = FORMAT_ARGUMENTS(format);
    return g_environ_setenv(environment, name, value, TRUE);
}

static char *name_of(const char *variable)
{
    return g_strndup(variable, strcspn(variable, "="));
}

char **environment_overlay(char **environment, char *const *over)
{
    g_autoptr(GHashTable) replaced = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *result = g_ptr_array_new();
    for (; over && *over; over++) {
        g_hash_table_add(replaced, name_of(*over));
        if (strchr(*over, '='))
            g_ptr_array_add(result, g_strdup(*over));
    }
    for (char **variable = environment; variable && *variable; variable++) {
        g_autofree char *name = name_of(*variable);
        if (g_hash_table_contains(replaced, name))
            g_free(*variable);
        else
            g_ptr_array_add(result, *variable);
    }
    g_free(environment);
    g_ptr_array_add(result, NULL);
    return (char **)g_ptr_array_free(result, FALSE);
}

char **environment_of_user(const struct passwd *user)
{
    char **environment = g_environ_setenv(NULL, "PATH", "/usr/local/bin:/usr/bin:/bin", TRUE);
    if (user) {
        environment = g_environ_setenv(environment, "HOME", user->pw_dir, TRUE);
        environment = g_environ_setenv(environment, "USER", user->pw_name, TRUE);
        environment = g_environ_setenv(environment, "LOGNAME", user->pw_name, TRUE);
        environment = g_environ_setenv(environment, "SHELL", user->pw_shell, TRUE);
    }
    return environment;
}

int64_t environment_number(char **environment, const char *name)
{
    const char *value = g_environ_getenv(environment, name);
    return value ? CLAMP(g_ascii_strtoll(value, NULL, 10), 0, INT32_MAX) : 0;
}
