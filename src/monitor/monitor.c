/* A monitor enforces the time limit by the time since boot, stops the job when the daemon says so,
 * and writes the outcome only when the job's last process is gone. Its exit closes the control
 * socket, which is how the daemon learns of the end. See protocol/launch.h. */
#include "monitor/monitor.h"

#include "base/calendar.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/process_tree.h"
#include "base/text.h"
#include "monitor/as_user.h"
#include "protocol/message.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* For what a script leaves running when it exits: time to flush, not to go on working. */
#define LEFTOVER_GRACE (2 * SECOND)
/* Between rounds of SIGKILL, for processes that forked during the last one. */
#define KILL_INTERVAL (SECOND / 10)

enum { SIGNALS, CONTROL, DAEMON, CLOCK, WATCHED_COUNT };

typedef struct {
    const Launch *launch;
    Payload *payload;
    int folder;
    struct pollfd watched[WATCHED_COUNT];
    pid_t script;      /* 0 once it has exited */
    Duration deadline; /* the uptime at which to send the next signal */
    bool stopping;     /* SIGTERM has been sent */
    bool cancelled;
    Outcome outcome;
} Monitor;

static bool write_script(const Monitor *monitor, GError **error)
{
    const char *script = monitor->payload->script;
    auto_fd fd =
        openat(monitor->folder, SPOOL_SCRIPT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500);
    if (fd < 0 || dprintf(fd, "%s", script) < 0 || fchown(fd, monitor->launch->uid, -1) < 0)
        return fail_errno(error, "cannot write the script to the spool");
    return true;
}

static void prepare(Monitor *monitor, int control)
{
    /* Whoever reads the daemon's log must not be kept waiting for its end by a job. */
    dup2(STDOUT_FILENO, STDERR_FILENO);
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    sigset_t handled;
    sigemptyset(&handled);
    sigaddset(&handled, SIGCHLD);
    sigaddset(&handled, SIGTERM);
    sigprocmask(SIG_SETMASK, &handled, NULL);
    signal(SIGHUP, SIG_IGN);

    int fds[] = {[SIGNALS] = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK),
                 [CONTROL] = control,
                 [DAEMON] = -1,
                 [CLOCK] = clock_watch()};
    for (int i = 0; i < WATCHED_COUNT; i++)
        monitor->watched[i] = (struct pollfd){.fd = fds[i], .events = POLLIN};
}

static void begin_stopping(Monitor *monitor, Duration grace)
{
    if (monitor->stopping)
        return;
    monitor->stopping = true;
    monitor->deadline = clock_uptime() + grace;
    process_tree_signal(SIGTERM, NULL);
    process_tree_signal(SIGCONT, NULL); /* a stopped process could not act on it */
}

static void on_deadline(Monitor *monitor)
{
    if (monitor->stopping) {
        process_tree_signal(SIGKILL, NULL);
        monitor->deadline = clock_uptime() + KILL_INTERVAL;
    } else {
        monitor->outcome.timed_out = true;
        begin_stopping(monitor, monitor->launch->kill_wait);
    }
}

static void on_daemon(Monitor *monitor)
{
    g_autoptr(Message) message =
        message_receive(monitor->watched[DAEMON].fd, LARGEST_REQUEST, NULL);
    if (!message) {
        fd_close(&monitor->watched[DAEMON].fd);
    } else if (message_kind(message) == MESSAGE_STOP_JOB) {
        monitor->cancelled |= !monitor->stopping;
        begin_stopping(monitor, monitor->launch->kill_wait);
    }
}

static void on_signals(Monitor *monitor)
{
    struct signalfd_siginfo signal;
    while (read(monitor->watched[SIGNALS].fd, &signal, sizeof signal) > 0)
        if (signal.ssi_signo == SIGTERM)
            begin_stopping(monitor, monitor->launch->kill_wait);
}

/* Collects the processes that have exited; false when none is left. */
static bool reap(Monitor *monitor)
{
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid != monitor->script)
            continue;
        monitor->script = 0;
        monitor->outcome.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
        monitor->outcome.exit_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    }
    if (pid == 0 && !monitor->script)
        begin_stopping(monitor, LEFTOVER_GRACE);
    return pid == 0;
}

static void watch(Monitor *monitor)
{
    struct pollfd *watched = monitor->watched;
    while (reap(monitor)) {
        Duration left = monitor->deadline - clock_uptime();
        if (left <= 0) {
            on_deadline(monitor);
            continue;
        }
        if (poll(watched, WATCHED_COUNT, (int)(MIN(left, HOUR) / 1000) + 1) <= 0)
            continue;
        if (watched[SIGNALS].revents)
            on_signals(monitor);
        if (watched[DAEMON].revents)
            on_daemon(monitor);
        if (watched[CONTROL].revents) {
            fd_close(&watched[DAEMON].fd); /* there is one daemon at a time */
            watched[DAEMON].fd = accept4(watched[CONTROL].fd, NULL, NULL, SOCK_CLOEXEC);
        }
        if (watched[CLOCK].revents)
            clock_acknowledge(watched[CLOCK].fd);
    }
}

/* People and tools search their logs for this line of Slurm's. */
static void note_why_stopped(const Monitor *monitor)
{
    const Launch *launch = monitor->launch;
    g_autoptr(GTimeZone) zone = calendar_zone(launch->timezone);
    g_autofree char *time = calendar_format(clock_now(), zone, "%FT%T");
    g_autofree char *line =
        g_strdup_printf("fatia: error: *** JOB %" PRId64 " ON %s CANCELLED AT %s%s ***", launch->id,
                        launch->node, time, monitor->outcome.timed_out ? " DUE TO TIME LIMIT" : "");
    as_user_append_note(launch, line);
}

static bool run(Monitor *monitor, GError **error)
{
    Duration began = clock_uptime();
    int ends[2];
    if (!write_script(monitor, error))
        return false;
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return fail_errno(error, "cannot create a pipe");
    auto_fd report = ends[0];
    monitor->script = as_user_run_script(monitor->launch, monitor->payload, ends[1]);
    fd_close(&ends[1]);
    if (monitor->script < 0)
        return fail_errno(error, "cannot fork");
    payload_clear(monitor->payload);

    monitor->deadline = began + monitor->launch->time_limit;
    watch(monitor);
    monitor->outcome.elapsed = clock_uptime() - began;

    char failure[PIPE_BUF] = "";
    if (read(report, failure, sizeof failure - 1) > 0)
        return fail(error, ERROR_FAILED, "%s", failure);
    if (monitor->cancelled || monitor->outcome.timed_out)
        note_why_stopped(monitor);
    return true;
}

bool monitor_run(const Launch *launch, Payload *payload, int folder, int control)
{
    Monitor monitor = {launch, payload, folder};
    prepare(&monitor, control);
    g_autoptr(GError) error = NULL;
    g_autofree char *failure = run(&monitor, &error) ? NULL : text_printable(error->message);
    if (failure)
        monitor.outcome = (Outcome){.elapsed = monitor.outcome.elapsed,
                                    .exit_signal = LAUNCH_FAILED_SIGNAL,
                                    .failure = failure};
    return outcome_write(folder, &monitor.outcome, NULL);
}
