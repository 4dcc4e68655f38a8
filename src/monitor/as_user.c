#include "monitor/as_user.h"

#include "base/error.h"
#include "base/fd.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { NOTE_PATIENCE_SECONDS = 2 };

static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static bool become_user(const Launch *launch, GError **error)
{
    if (geteuid() != 0)
        return launch->uid == geteuid() ||
               fail(error, ERROR_DENIED, "this daemon runs only its own user's jobs");

    const struct passwd *user = getpwuid(launch->uid);
    if (!user)
        return fail(error, ERROR_FAILED, "user %u no longer exists", launch->uid);
    if (initgroups(user->pw_name, user->pw_gid) < 0)
        return fail_errno(error, "cannot take the groups of %s", user->pw_name);

    /* The group database, not the daemon, says which groups a job may have. */
    gid_t gid = launch->gid != getgid() && group_member(launch->gid) ? launch->gid : user->pw_gid;
    if (setresgid(gid, gid, gid) < 0 || setresuid(launch->uid, launch->uid, launch->uid) < 0)
        return fail_errno(error, "cannot become %s", user->pw_name);
    if (launch->uid != 0 && setuid(0) == 0)
        return fail(error, ERROR_FAILED, "root could be regained");
    return true;
}

static bool redirect(int stream, const char *path, int flags, GError **error)
{
    auto_fd fd = open(path, flags | O_NOCTTY, 0666);
    if (fd < 0 && errno == ENOENT && (flags & O_CREAT)) {
        g_autofree char *folder = g_path_get_dirname(path);
        if (g_mkdir_with_parents(folder, 0777) == 0)
            fd = open(path, flags | O_NOCTTY, 0666);
    }
    return (fd >= 0 && dup2(fd, stream) >= 0) || fail_errno(error, "cannot open %s", path);
}

static bool open_streams(const Launch *launch, const Payload *payload, GError **error)
{
    /* Always O_APPEND, so that two writers to one file never overwrite each other. */
    int flags = O_WRONLY | O_CREAT | O_APPEND | (payload->append ? 0 : O_TRUNC);
    return redirect(STDOUT_FILENO, launch->output, flags, error) &&
           redirect(STDERR_FILENO, launch->errors, flags, error) &&
           redirect(STDIN_FILENO, launch->input, O_RDONLY, error);
}

static bool exec_script(const Launch *launch, const Payload *payload, GError **error)
{
    pid_t monitor = getppid();
    reset_signals();
    setsid();
    if (!become_user(launch, error))
        return false;
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* only now: a change of user clears it */
    if (getppid() != monitor)
        return fail(error, ERROR_FAILED, "its monitor has gone");

    umask(payload->umask);
    if (chdir(launch->work_dir) < 0)
        return fail_errno(error, "cannot enter %s", launch->work_dir);
    if (!open_streams(launch, payload, error))
        return false;

    g_autoptr(GPtrArray) argv = g_ptr_array_new();
    g_ptr_array_add(argv, launch->script_path);
    for (char **argument = payload->arguments; argument && *argument; argument++)
        g_ptr_array_add(argv, *argument);
    g_ptr_array_add(argv, NULL);
    char pid[16];
    g_snprintf(pid, sizeof pid, "%d", getpid());
    g_auto(GStrv) environment =
        g_environ_setenv(g_strdupv(payload->environment), "SLURM_TASK_PID", pid, TRUE);

    execve(launch->script_path, (char **)argv->pdata, environment);
    return fail_errno(error, "cannot run the script with '%.*s'",
                      (int)MIN(strcspn(payload->script, "\n"), 200), payload->script);
}

pid_t as_user_run_script(const Launch *launch, const Payload *payload, int report)
{
    pid_t pid = fork();
    if (pid != 0)
        return pid;
    GError *error = NULL;
    exec_script(launch, payload, &error);
    dprintf(report, "%s", error->message);
    dprintf(STDERR_FILENO, "fatia: error: %s\n", error->message);
    _exit(1);
}

void as_user_append_note(const Launch *launch, const char *line)
{
    pid_t pid = fork();
    if (pid == 0) {
        if (become_user(launch, NULL) &&
            redirect(STDERR_FILENO, launch->errors, O_WRONLY | O_APPEND | O_NONBLOCK, NULL))
            dprintf(STDERR_FILENO, "%s\n", line);
        _exit(0);
    }

    /* The monitor blocks SIGCHLD, and has no other child left. */
    sigset_t ended;
    sigemptyset(&ended);
    sigaddset(&ended, SIGCHLD);
    while (pid > 0 && waitpid(pid, NULL, WNOHANG) == 0)
        if (sigtimedwait(&ended, NULL, &(struct timespec){.tv_sec = NOTE_PATIENCE_SECONDS}) < 0 &&
            kill(pid, SIGKILL) == 0)
            break;
}
