#include "cmd/slurm/step/run.h"

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "cmd/slurm/step/stepd.h"
#include "os/fd.h"
#include "os/signals.h"
#include "protocol/packet.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* The time from a signal that should end the step to SIGKILL. An interactive shell ignores TERM. */
#define GRACE (2 * SECOND)

typedef struct {
    MonitorConnection *monitor;
    StepPlan *plan;
    StepResult *result;
    StepGrant grant;
    const Terminal *terminal;
    int stepd;
    int64_t tasks_left;
    bool has_ended;
    Instant stop_at, kill_at; /* on the monotonic clock, or NEVER */
} RunningStep;

G_GNUC_PRINTF(2, 3)
static void log_step(const RunningStep *run, const char *format, ...)
{
    g_autofree char *text = FORMAT_ARGUMENTS(format);
    terminal_set_raw(run->terminal, false);
    log_line("%s", text);
    terminal_set_raw(run->terminal, true);
}

static int milliseconds_until(Instant time)
{
    return time == NEVER ? -1 : (int)CLAMP((time - g_get_monotonic_time()) / 1000 + 1, 0, INT_MAX);
}

static Instant after(Duration wait)
{
    return wait == NEVER ? NEVER : g_get_monotonic_time() + wait;
}

static bool await_grant(RunningStep *run, GError **error)
{
    const MonitorConnection *monitor = run->monitor;
    Instant deadline = after(run->plan->timeout);
    packet_send(monitor->fd, message_of(MESSAGE_ASK_STEP, step_request_fields, &run->plan->request),
                NULL, 0);
    for (;;) {
        if (poll(&(struct pollfd){monitor->fd, POLLIN}, 1, milliseconds_until(deadline)) == 0)
            return fail(error, ERROR_FAILED, "Requested nodes are busy");
        g_auto(Packet) packet = packet_receive(monitor->fd);
        if (!packet.message || message_kind(packet.message) == MESSAGE_STOPPING)
            return fail(error, ERROR_JOB_ENDED, "Job/step already completing or completed");
        if (message_kind(packet.message) != MESSAGE_STEP_WAITS)
            return message_check_reply(packet.message, error) &&
                   message_read(packet.message, step_grant_fields, &run->grant, error);
        if (!run->plan->is_quiet)
            log_step(run,
                     "Job %" PRId64
                     " step creation temporarily disabled, retrying: other steps have "
                     "its CPUs or GPUs (--overlap shares them)",
                     monitor->id);
    }
}

static bool start_stepd(RunningStep *run, GError **error)
{
    StepPlan *plan = run->plan;
    mode_t mask = umask(0);
    umask(mask);
    g_autoptr(GByteArray) command = g_byte_array_new();
    record_write(command, task_command_fields,
                 &(TaskCommand){.argv = plan->argv,
                                .environment = plan->environment,
                                .work_dir = plan->work_dir,
                                .umask = mask,
                                .tasks = plan->request.tasks,
                                .limits = plan->limits});
    auto_fd file = memfd_create("command", MFD_CLOEXEC);
    auto_fd program = open("/proc/self/exe", O_PATH | O_CLOEXEC);
    int ends[2];
    if (program < 0 || write(file, command->data, command->len) != command->len ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "cannot prepare the step");
    run->stepd = ends[0];
    auto_fd theirs = ends[1];
    packet_send(run->monitor->fd, message_create(MESSAGE_RUN_STEP), (int[]){program, theirs}, 2);
    packet_send(run->stepd, message_create(MESSAGE_TASK_COMMAND), &file, 1);
    return true;
}

static bool start_tasks(RunningStep *run, const Streams *streams, GError **error)
{
    bool is_open = true;
    for (int64_t task = 0; is_open && task < streams->tasks; task++) {
        int fds[] = {-1, -1, -1};
        g_auto(GStrv) variables = plan_task_variables(run->plan, run->monitor, &run->grant, task);
        is_open = streams_open(streams, task, fds, error);
        if (is_open)
            packet_send(run->stepd,
                        message_of(MESSAGE_TASK_START, task_start_fields,
                                   &(TaskStart){variables, run->terminal && task == 0}),
                        fds, 3);
        for (size_t i = 0; i < G_N_ELEMENTS(fds); i++)
            fd_close(&fds[i]);
    }
    return is_open;
}

static void signal_tasks(const RunningStep *run, int signal)
{
    packet_send(run->stepd,
                message_of(MESSAGE_TASK_SIGNAL, task_event_fields, &(TaskEvent){.value = signal}),
                NULL, 0);
}

static void stop_tasks(RunningStep *run, int signal)
{
    signal_tasks(run, signal);
    run->stop_at = NEVER;
    run->kill_at = MIN(run->kill_at, after(GRACE));
}

static void on_signal(RunningStep *run, const struct signalfd_siginfo *received)
{
    int signal = (int)received->ssi_signo;
    if (received->ssi_pid == run->monitor->hello.monitor)
        return; /* the tasks have had it too */
    if (signal == SIGWINCH) {
        terminal_copy_size(run->terminal);
    } else if (signal == SIGINT) {
        signal_tasks(run, run->result->is_interrupted ? SIGKILL : SIGINT);
        run->result->is_interrupted = true;
    } else if (signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT) {
        stop_tasks(run, signal);
        run->result->is_interrupted = true;
    } else if (signal != SIGPIPE && signal != SIGTTIN) {
        signal_tasks(run, signal);
    }
}

static void on_task_end(RunningStep *run, int64_t task, int status)
{
    const StepPlan *plan = run->plan;
    const char *node = monitor_variable(run->monitor, "SLURM_JOB_NODELIST");
    if (shell_status(status) > shell_status(run->result->status))
        run->result->status = status;
    if (WIFSIGNALED(status) && !plan->request.is_interactive)
        log_step(run, "error: %s: task %" PRId64 ": %s", node, task, strsignal(WTERMSIG(status)));
    else if (status && !plan->request.is_interactive)
        log_step(run, "error: %s: task %" PRId64 ": Exited with exit code %d", node, task,
                 WEXITSTATUS(status));

    if (--run->tasks_left > 0 && status && plan->kills_on_failure && run->kill_at == NEVER)
        stop_tasks(run, SIGTERM);
    else if (plan->straggler_wait && run->kill_at == NEVER)
        run->stop_at = MIN(run->stop_at, after(plan->straggler_wait));
}

static void read_stepd(RunningStep *run)
{
    g_auto(Packet) packet = packet_receive(run->stepd);
    TaskEvent event = {0};
    if (packet.message && message_read(packet.message, task_event_fields, &event, NULL))
        on_task_end(run, event.task, (int)event.value);
    else
        fd_close(&run->stepd);
}

static void read_monitor(RunningStep *run)
{
    g_auto(Packet) packet = packet_receive(run->monitor->fd);
    g_autoptr(GError) error = NULL;
    if (packet.message && !message_check_reply(packet.message, &error))
        log_step(run, "error: Unable to create step for job %" PRId64 ": %s", run->monitor->id,
                 error->message);
    run->has_ended = !packet.message || message_kind(packet.message) != MESSAGE_STOPPING;
    if (run->has_ended)
        return;

    Stopping stopping = {0};
    message_read(packet.message, stopping_fields, &stopping, NULL);
    run->monitor->is_stopped = stopping.stop != STOP_NONE;
    /* A batch job's log gets the note from the monitor. */
    if (stopping.note && (run->terminal || !monitor_variable(run->monitor, "ENVIRONMENT") ||
                          !g_getenv("SLURM_JOB_ID")))
        log_step(run, "%s", stopping.note);
    if (run->terminal && run->plan->request.is_interactive)
        signal_tasks(run, SIGHUP);
    record_clear(stopping_fields, &stopping);
}

static void check_time(RunningStep *run)
{
    if (g_get_monotonic_time() >= run->stop_at) {
        log_step(run, "error: *** STEP %" PRId64 ".%" PRId64 " CANCELLED DUE TO %s ***",
                 run->monitor->id, run->grant.number,
                 run->plan->straggler_wait && run->tasks_left < run->plan->request.tasks
                     ? "--wait"
                     : "TIME LIMIT");
        stop_tasks(run, SIGTERM);
    }
    if (g_get_monotonic_time() >= run->kill_at) {
        signal_tasks(run, SIGKILL);
        run->kill_at = NEVER;
    }
}

/* Output is read before events, so that a task's last lines come before the report of its end. */
static void supervise(RunningStep *run, Relay *relay, int signals)
{
    enum { SIGNALS, STEPD, MONITOR, OWN };
    g_autoptr(GArray) watched = g_array_new(FALSE, FALSE, sizeof(struct pollfd));
    while (!run->has_ended || run->stepd >= 0 ||
           !(relay_finish(relay) || run->result->is_interrupted)) {
        struct pollfd own[] = {[SIGNALS] = {signals, POLLIN},
                               [STEPD] = {run->stepd, POLLIN},
                               [MONITOR] = {run->has_ended ? -1 : run->monitor->fd, POLLIN}};
        relay_prepare(relay, g_array_append_vals(g_array_set_size(watched, 0), own, OWN));
        struct pollfd *polled = (struct pollfd *)watched->data;
        poll(polled, watched->len, milliseconds_until(MIN(run->stop_at, run->kill_at)));
        relay_act(relay, watched, OWN);
        struct signalfd_siginfo received;
        if (polled[SIGNALS].revents && read(signals, &received, sizeof received) > 0)
            on_signal(run, &received);
        if (polled[MONITOR].revents)
            read_monitor(run);
        if (polled[STEPD].revents)
            read_stepd(run);
        check_time(run);
    }
    if (run->tasks_left > 0) /* stepd was killed with them */
        run->result->status = SIGKILL;
}

bool step_run(MonitorConnection *monitor, StepPlan *plan, StepResult *result, GError **error)
{
    RunningStep run = {.monitor = monitor,
                       .plan = plan,
                       .result = result,
                       .stepd = -1,
                       .tasks_left = plan->request.tasks,
                       .kill_at = NEVER};
    if (!await_grant(&run, error))
        return false;
    run.stop_at = plan->time_limit ? after(plan->time_limit) : NEVER;
    plan_add_variables(plan, monitor, &run.grant);
    struct rlimit files_limit; /* is raised, since each task has streams of its own */
    getrlimit(RLIMIT_NOFILE, &files_limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files_limit.rlim_max, files_limit.rlim_max});
    /* With TTIN blocked, a read from the terminal in the background is the input's end. */
    auto_fd signals = signals_watch((int[]){SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2,
                                            SIGALRM, SIGWINCH, SIGPIPE, SIGTTIN, 0});
    g_autoptr(Terminal) terminal = plan->wants_terminal ? terminal_create(error) : NULL;
    if (plan->wants_terminal && !terminal)
        return false;
    run.terminal = terminal;

    /* This job borrows its texts, and has only the members that patterns of file names need. */
    Job job = {.id = monitor->id,
               .array.id = monitor_variable_number(monitor, "SLURM_ARRAY_JOB_ID"),
               .array.tasks = (char *)monitor_variable(monitor, "SLURM_ARRAY_TASK_ID"),
               .spec.name = (char *)monitor_variable(monitor, "SLURM_JOB_NAME"),
               .spec.work_dir = plan->work_dir,
               .user = (char *)monitor_variable(monitor, "SLURM_JOB_USER"),
               .node_list = (char *)monitor_variable(monitor, "SLURM_JOB_NODELIST")};
    g_autoptr(GHashTable) files = streams_create_files();
    g_autoptr(Relay) relay = relay_create();
    Streams streams = {.choice = plan->streams,
                       .job = &job,
                       .step = run.grant.number,
                       .tasks = plan->request.tasks,
                       .terminal = terminal,
                       .relay = relay,
                       .files = files};
    bool is_started = start_stepd(&run, error) && start_tasks(&run, &streams, error);
    if (is_started)
        supervise(&run, relay, signals);
    fd_close(&run.stepd);
    return is_started;
}
