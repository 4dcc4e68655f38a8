#include "monitor/as_user.h"

#include "base/error.h"
#include "os/fd.h"
#include "os/file.h"
#include "os/identity.h"
#include "os/local_users.h"
#include "os/rlimits.h"
#include "os/signals.h"
#include "protocol/steps.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define TIMEOUT (2 * SECOND)
#define LOOKUP_TIMEOUT (20 * SECOND)

/* A monitor has one job. Its owner is looked up once, before the start, so that an outage of the
 * directory cannot fail the script, a later step or the clean-up. */
static Identity owner = {.state = USER_UNKNOWN, .gid = NOBODY_UID};

static bool become_user(const Launch *launch, GError **error)
{
    if (geteuid() != 0)
        return launch->uid == geteuid() ||
               fail(error, ERROR_DENIED, "this daemon runs only its own user's jobs");
    /* A monitor that only cleans up has made no check, and can do without the groups. */
    if (owner.state != USER_VALID) {
        Identity found = identity_look_up(launch->user, launch->uid, TIMEOUT);
        owner = found.state == USER_VALID ? found : (Identity){found.state, NOBODY_UID};
    }
    return identity_assume(&owner, launch->uid, launch->gid, error);
}

/* Whoever has been given the owner's uid can reach the job's socket, but must not get a step. */
static bool is_owner_replaced(const Launch *launch)
{
    if (geteuid() != 0)
        return false;
    g_autofree char *local = local_user_name(launch->uid);
    if (local && g_strcmp0(local, launch->user) == 0)
        return false;
    g_auto(Identity) now = identity_look_up(launch->user, launch->uid, TIMEOUT);
    return now.state == USER_REPLACED;
}

static bool enter_job(const Launch *launch, GError **error)
{
    pid_t monitor = getppid();
    signals_reset();
    setsid();
    if (!become_user(launch, error))
        return false;
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* only now: a change of user clears it */
    return getppid() == monitor || fail(error, ERROR_FAILED, "its monitor has gone");
}

/* Takes ownership of `opened`. */
static bool redirect(int stream, int opened, const char *path, GError **error)
{
    auto_fd fd = opened;
    return (fd >= 0 && dup2(fd, stream) >= 0) || fail_errno(error, "cannot open %s", path);
}

static bool open_streams(const Launch *launch, const Payload *payload, GError **error)
{
    /* Unless asked, a requeued job does not erase what its earlier runs wrote. */
    bool truncate = payload->open_mode == OPEN_TRUNCATE ||
                    (payload->open_mode == OPEN_DEFAULT && launch->run.attempt == 0);
    return redirect(STDOUT_FILENO, file_open_log(launch->output, truncate), launch->output,
                    error) &&
           redirect(STDERR_FILENO, file_open_log(launch->errors, truncate), launch->errors,
                    error) &&
           redirect(STDIN_FILENO, open(launch->input, O_RDONLY | O_NOCTTY), launch->input, error);
}

static bool exec_script(const Launch *launch, const Payload *payload, GError **error)
{
    if (!enter_job(launch, error))
        return false;
    umask(payload->umask);
    if (chdir(launch->work_dir) < 0)
        return fail_errno(error, "cannot enter %s", launch->work_dir);
    if (!open_streams(launch, payload, error))
        return false;
    if (launch->notice)
        dprintf(STDERR_FILENO, "fatia: %s\n", launch->notice);

    g_autoptr(GPtrArray) argv = g_ptr_array_new();
    g_ptr_array_add(argv, launch->script_path);
    for (char **argument = payload->arguments; argument && *argument; argument++)
        g_ptr_array_add(argv, *argument);
    g_ptr_array_add(argv, NULL);
    g_auto(GStrv) environment = script_environment(launch, payload);

    rlimits_apply(payload->limits);
    execve(launch->script_path, (char **)argv->pdata, environment);
    return fail_errno(error, "cannot run the script with '%.*s'",
                      (int)MIN(strcspn(payload->script, "\n"), 200), payload->script);
}

pid_t as_user_run_script(const Sandbox *sandbox, const Launch *launch, const Payload *payload,
                         int report)
{
    pid_t pid = sandbox_fork(sandbox);
    if (pid != 0)
        return pid;
    GError *error = NULL;
    exec_script(launch, payload, &error);
    dprintf(report, "%s", error->message);
    dprintf(STDERR_FILENO, "fatia: error: %s\n", error->message);
    _exit(1);
}

pid_t as_user_run_stepd(const Sandbox *sandbox, const Launch *launch, int program, int socket)
{
    pid_t pid = sandbox_fork(sandbox);
    if (pid != 0)
        return pid;
    /* Both move clear of STEPD_FD first, since either may be it. */
    program = fcntl(program, F_DUPFD_CLOEXEC, STEPD_FD + 1);
    socket = fcntl(socket, F_DUPFD_CLOEXEC, STEPD_FD + 1);
    if (!is_owner_replaced(launch) && enter_job(launch, NULL) && dup2(socket, STEPD_FD) >= 0) {
        sigset_t all; /* Block them, so that a stop now cannot leave the step without a report. */
        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, NULL);
        fexecve(program, (char *[]){STEPD_NAME, NULL}, (char *[]){NULL});
    }
    _exit(1);
}

/* Forks a child that may outlive the monitor, and so keeps none of its sockets. */
static pid_t fork_helper(const Launch *launch)
{
    pid_t pid = fork();
    if (pid == 0) {
        closefrom(STDERR_FILENO + 1);
        signals_reset();
        if (!become_user(launch, NULL))
            _exit(1);
    }
    return pid;
}

/* Returns false if the helper is still running at the timeout. SIGCHLD must be blocked. The user
 * can stop and continue the helper, with a SIGCHLD each time, so the wait has one deadline. */
static bool await_helper(pid_t pid)
{
    sigset_t ended;
    sigemptyset(&ended);
    sigaddset(&ended, SIGCHLD);
    for (Duration left = TIMEOUT; pid > 0 && waitpid(pid, NULL, WNOHANG) == 0;) {
        struct timespec timeout = {left / SECOND, left % SECOND * 1000};
        Duration began = g_get_monotonic_time(); /* real time, even where a test moves the clock */
        if (left <= 0 || sigtimedwait(&ended, NULL, &timeout) < 0)
            return false;
        left -= g_get_monotonic_time() - began;
    }
    return true;
}

UserState as_user_check(const Launch *launch)
{
    if (geteuid() != 0)
        return USER_VALID;
    if (launch->user)
        owner = identity_look_up(launch->user, launch->uid, LOOKUP_TIMEOUT);
    return owner.state;
}

void as_user_append_note(const Launch *launch, const char *line)
{
    pid_t pid = fork_helper(launch);
    if (pid == 0) {
        dprintf(open(launch->errors, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY), "fatia: %s\n",
                line);
        _exit(0);
    }
    if (!await_helper(pid))
        kill(pid, SIGKILL);
}

void as_user_remove_tree(const Launch *launch, const char *path)
{
    pid_t pid = fork_helper(launch);
    if (pid == 0) {
        /* Folders alone are made writable: a file may be a hard link to one outside. */
        execle("/bin/sh", "sh", "-c",
               "find \"$0\" -xdev -type d ! -perm -u=rwx -exec chmod u+rwx {} ';';"
               "exec rm -rf --one-file-system \"$0\"",
               path, NULL, (char *[]){"PATH=/usr/bin:/bin", NULL});
        _exit(1);
    }
    await_helper(pid);
}
