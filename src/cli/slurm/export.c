#include "cli/slurm/export.h"

#include "cli/slurm/commands.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

static char **basic_environment(void)
{
    char **environment = g_environ_setenv(NULL, "PATH", "/usr/local/bin:/usr/bin:/bin", TRUE);
    const struct passwd *user = getpwuid(geteuid());
    if (user) {
        environment = g_environ_setenv(environment, "HOME", user->pw_dir, TRUE);
        environment = g_environ_setenv(environment, "USER", user->pw_name, TRUE);
        environment = g_environ_setenv(environment, "LOGNAME", user->pw_name, TRUE);
        environment = g_environ_setenv(environment, "SHELL", user->pw_shell, TRUE);
    }
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_str_has_prefix(*name, "SLURM_"))
            environment = g_environ_setenv(environment, *name, g_getenv(*name), TRUE);
    return environment;
}

char **export_environment(const char *choice)
{
    g_auto(GStrv) items = NULL;
    list_add(&items, choice ? choice : "ALL");
    bool all = false;
    for (char **item = items; *item; item++)
        all |= g_ascii_strcasecmp(*item, "ALL") == 0;

    char **environment = all ? g_get_environ() : basic_environment();
    for (char **item = items; *item; item++) {
        g_auto(GStrv) parts = g_strsplit(*item, "=", 2);
        const char *value = parts[1] ? parts[1] : g_getenv(parts[0]);
        if (value && *parts[0])
            environment = g_environ_setenv(environment, parts[0], value, TRUE);
    }
    return choice ? g_environ_setenv(environment, "SLURM_EXPORT_ENV", choice, TRUE) : environment;
}
