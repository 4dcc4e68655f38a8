#include "model/task_environment.h"

#include "os/environment.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

/* This pattern is for fnmatch. */
#define JOB_TMPDIR "*/" JOB_TMPDIR_PREFIX "[1-9]*-??????"

/* logind removes /run/user/UID at the user's last logout. Programs have a fallback for a variable
 * that is unset, but not for a folder that has gone. */
static char **remove_session_variables(char **environment)
{
    static const char *const names[] = {"XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *value = g_environ_getenv(environment, names[i]);
        if (value && strstr(value, "/run/user/"))
            environment = g_environ_unsetenv(environment, names[i]);
    }
    return environment;
}

/* Apptainer passes TMPDIR into a container, where --contain hides the folder. The user's own mounts
 * are kept, but not that of a job that submitted this one, whose folder may have gone. This uses
 * APPTAINER_MOUNT because sites and scripts often overwrite APPTAINER_BIND. */
static char **mount_tmpdir_in_containers(char **environment)
{
    const char *tmp = g_environ_getenv(environment, "TMPDIR");
    if (!tmp || fnmatch(JOB_TMPDIR, tmp, 0) != 0 || strpbrk(tmp, ",\"\n"))
        return environment;
    const char *given = g_environ_getenv(environment, "APPTAINER_MOUNT");
    if (!given)
        given = g_environ_getenv(environment, "SINGULARITY_MOUNT");
    g_auto(GStrv) lines = g_strsplit(given ? given : "", "\n", -1);
    g_autoptr(GString) mounts = g_string_new(NULL);
    for (char **line = lines; *line; line++)
        if (fnmatch("type=bind,src=" JOB_TMPDIR ",dst=" JOB_TMPDIR, *line, 0) != 0)
            g_string_append_printf(mounts, "%s\n", *line);
    g_string_append_printf(mounts, "type=bind,src=%s,dst=%s", tmp, tmp);
    return g_environ_setenv(environment, "APPTAINER_MOUNT", mounts->str, TRUE);
}

char **task_environment_finish(char **environment)
{
    environment = mount_tmpdir_in_containers(remove_session_variables(environment));
    return environment_set(environment, "SLURM_TASK_PID", "%d", getpid());
}
