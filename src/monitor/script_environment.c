/* script_environment.c - the variables that a job's script starts with. */
#include "base/error.h"
#include "model/task_environment.h"
#include "monitor/as_user.h"
#include "os/environment.h"
#include "os/fd.h"
#include "os/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* A profile may print anything before this line. The command suits sh, csh and fish alike. */
#define MARKER "fatia-environment-follows"
#define PRINT_ENVIRONMENT "/bin/echo " MARKER "; exec /usr/bin/env -0"

enum { MAX_OUTPUT_BYTES = 4 << 20 };

/* A login gets these from pam_env. */
static char **add_system_variables(char **environment)
{
    g_autoptr(GString) text = file_read("/etc/environment", MAX_OUTPUT_BYTES, NULL);
    g_auto(GStrv) lines = g_strsplit(text ? text->str : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *entry = g_strstrip(*line);
        if (g_str_has_prefix(entry, "export "))
            entry += strlen("export ");
        if (*entry == '#' || *entry == '=' || !strchr(entry, '='))
            continue;
        g_auto(GStrv) parts = g_strsplit(entry, "=", 2);
        g_autofree char *unquoted = g_shell_unquote(parts[1], NULL);
        environment = g_environ_setenv(environment, parts[0], unquoted ? unquoted : parts[1], TRUE);
    }
    return environment;
}

static G_GNUC_NORETURN void exec_shell(const char *shell, char **environment, UserEnvMode mode,
                                       int output)
{
    setpgid(0, 0);
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(null, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(null, STDERR_FILENO);
    char *name = g_path_get_basename(shell);
    if (mode == USER_ENV_LOGIN_SHELL) {
        name = g_strconcat("-", name, NULL);
        const char *home = g_environ_getenv(environment, "HOME");
        if ((!home || chdir(home) < 0) && chdir("/") < 0)
            _exit(1);
    }
    execve(shell, (char *[]){name, "-c", PRINT_ENVIRONMENT, NULL}, environment);
    _exit(1);
}

/* Kills the shell and what it has started if that takes too long. */
static bool await_shell(pid_t pid, Duration timeout)
{
    auto_fd process = (int)syscall(SYS_pidfd_open, pid, 0);
    bool is_late = process >= 0 && poll(&(struct pollfd){process, POLLIN}, 1,
                                        (int)CLAMP(timeout / 1000, 0, INT_MAX)) == 0;
    if (is_late) {
        kill(-pid, SIGKILL);
        kill(pid, SIGKILL);
    }
    waitpid(pid, NULL, 0);
    return !is_late;
}

static char **ask_shell(char **basic, const Payload *payload, GError **error)
{
    const char *shell = g_environ_getenv(basic, "SHELL");
    if (!shell || !*shell)
        shell = "/bin/sh";
    auto_fd output = memfd_create("environment", MFD_CLOEXEC);
    pid_t pid = output < 0 ? -1 : fork();
    if (pid == 0)
        exec_shell(shell, basic, payload->user_env, output);
    if (pid < 0) {
        fail_errno(error, "cannot start %s", shell);
        return NULL;
    }
    if (!await_shell(pid, payload->user_env_timeout))
        return fail_null(error, ERROR_FAILED, "%s did not finish in %" PRId64 " s", shell,
                         payload->user_env_timeout / SECOND);

    /* Not through /proc/self/fd, which a process cannot read after a change of user. */
    g_autofree char *text = g_malloc(MAX_OUTPUT_BYTES);
    ssize_t length = pread(output, text, MAX_OUTPUT_BYTES, 0);
    const char *marker = length > 0 && length < MAX_OUTPUT_BYTES
                             ? memmem(text, length, MARKER "\n", strlen(MARKER "\n"))
                             : NULL;
    if (!marker)
        return fail_null(error, ERROR_FAILED, "%s did not print its variables", shell);
    const char *first = marker + strlen(MARKER "\n");
    /* These describe the shell that has just ended. */
    return environment_overlay(strv_split(first, text + length - first),
                               (char *[]){"PWD", "OLDPWD", "SHLVL", "_", NULL});
}

static char **user_environment(const Payload *payload)
{
    g_auto(GStrv) basic = add_system_variables(environment_of_user(getpwuid(geteuid())));
    g_autoptr(GError) error = NULL;
    char **environment = ask_shell(basic, payload, &error);
    if (!error)
        return environment;
    dprintf(STDERR_FILENO, "fatia: warning: the job runs without your login variables: %s\n",
            error->message);
    return g_steal_pointer(&basic);
}

char **script_environment(const Launch *launch, const Payload *payload)
{
    char **environment = payload->user_env
                             ? environment_overlay(user_environment(payload), payload->environment)
                             : g_strdupv(payload->environment);
    return task_environment_finish(environment_overlay(environment, launch->variables));
}
