/* A monitor enforces the time limit by the time since boot, stops the job when the daemon says so,
 * and writes the outcome only when the job's last process is gone. Its exit closes the control
 * socket, which is how the daemon learns of the end. See protocol/spool.h. */
#include "base/calendar.h"
#include "base/error.h"
#include "base/size.h"
#include "base/text.h"
#include "monitor/as_user.h"
#include "monitor/internal.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/fd.h"
#include "os/signals.h"
#include "protocol/message.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* Processes that outlast the job get this long, to flush but not to go on working. */
#define LEFTOVER_GRACE (2 * SECOND)
/* SIGKILL is repeated this often, for processes that forked during the last round. */
#define KILL_INTERVAL (SECOND / 10)
#define STUCK_AFTER MINUTE
#define ATTACH_TIMEOUT (10 * SECOND)
/* A warning that is due before the job starts waits this long, for a handler to be set up. */
#define EARLIEST_WARNING (30 * SECOND)

/* People and tools search their logs for this line of Slurm's. */
static char *describe_stop(const Launch *launch, StopReason stop, bool is_lost)
{
    static const char *const causes[] = {[STOP_CANCEL] = "",
                                         [STOP_REQUEUE] = " DUE TO JOB REQUEUE",
                                         [STOP_TIME_LIMIT] = " DUE TO TIME LIMIT"};
    g_autoptr(GTimeZone) zone = calendar_zone(launch->timezone);
    g_autofree char *time = calendar_format(clock_now(), zone, "%FT%T");
    g_autofree char *memory = size_format(launch->size.memory);
    if (stop == STOP_MEMORY)
        return g_strdup_printf("error: job %" PRId64 " ran out of memory (oom-kill) at %s. "
                               "It had %s; ask for more with --mem.",
                               launch->run.id, time, memory);
    return g_strdup_printf("error: *** JOB %" PRId64 " ON %s CANCELLED AT %s%s ***", launch->run.id,
                           launch->node, time, is_lost ? " DUE TO NODE FAILURE" : causes[stop]);
}

void monitor_stop(Monitor *monitor, StopReason stop)
{
    if (monitor->is_stopping)
        return;
    monitor->is_stopping = true;
    monitor->outcome.stop = stop;
    monitor->note = stop ? describe_stop(monitor->launch, stop, monitor->outcome.lost) : NULL;
    steps_notify_stop(monitor);

    Duration *due = monitor->due;
    Duration grace = stop ? monitor->launch->kill_wait : LEFTOVER_GRACE;
    due[TIMER_ATTACH] = due[TIMER_WARNING] = due[TIMER_LIMIT] = NEVER;
    due[TIMER_KILL] = clock_uptime() + (stop == STOP_MEMORY ? 0 : grace);
    due[TIMER_STUCK] = NEVER;
    if (stop != STOP_MEMORY) {
        sandbox_signal(&monitor->sandbox, SIGTERM);
        sandbox_signal(&monitor->sandbox, SIGCONT); /* a stopped process could not act on it */
    }
}

static void send_signal(Monitor *monitor, int signal, SignalTarget target, int64_t step)
{
    if (target == TARGET_ALL)
        sandbox_signal(&monitor->sandbox, signal);
    else if (target == TARGET_STEPS && step != STEP_BATCH)
        steps_signal(monitor, signal, step);
    else if (monitor->batch.pid)
        kill((pid_t)monitor->batch.pid, signal);
}

/* A warning that has been sent is sent again only after an extension that puts it in the future. */
static void plan_warning(Monitor *monitor, Duration limit)
{
    Duration *timer = &monitor->due[TIMER_WARNING];
    Duration due = monitor->began + limit - monitor->launch->early_signal.before;
    if (!monitor->warned_at)
        *timer = due > monitor->began ? due : monitor->began + EARLIEST_WARNING;
    else if (*timer != NEVER || due > clock_uptime())
        *timer = due > monitor->warned_at ? due : NEVER;
}

static void set_limit(Monitor *monitor, Duration limit)
{
    monitor->launch->time_limit = limit;
    monitor->due[TIMER_LIMIT] = monitor->began + limit;
    if (monitor->launch->early_signal.signal)
        plan_warning(monitor, limit);
}

static void report_if_stuck(const Monitor *monitor)
{
    g_autoptr(Message) message = message_create(MESSAGE_STUCK);
    if (monitor->is_stuck)
        message_send(monitor->daemon, message, NULL);
}

/* A daemon that is not reading misses the sample. No harm is done, as samples are cumulative. */
static void report_sample(const Monitor *monitor)
{
    g_autoptr(Message) message = message_of(MESSAGE_SAMPLE, sample_fields, &monitor->meter.sample);
    message_seal(message);
    if (poll(&(struct pollfd){monitor->daemon, POLLOUT}, 1, 0) == 1)
        send(monitor->daemon, message->data, message->len, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void take_sample(Monitor *monitor)
{
    Duration now = clock_uptime();
    if (!meter_sample(&monitor->meter, &monitor->sandbox, now - monitor->began)) {
        monitor_stop(monitor, STOP_MEMORY);
        sandbox_signal(&monitor->sandbox, SIGKILL); /* even in the grace of another stop */
    }
    report_sample(monitor);
    /* All monitors sample at the same instants, so the daemon wakes once for all. */
    Duration interval = meter_sample_interval(&monitor->meter);
    monitor->due[TIMER_SAMPLE] = (clock_uptime() / interval + 1) * interval;
}

static void kill_all(Monitor *monitor)
{
    sandbox_signal(&monitor->sandbox, SIGKILL);
    monitor->due[TIMER_KILL] = clock_uptime() + (monitor->is_stuck ? SECOND : KILL_INTERVAL);
    monitor->due[TIMER_SAMPLE] = NEVER;
    if (!monitor->is_stuck && monitor->due[TIMER_STUCK] == NEVER)
        monitor->due[TIMER_STUCK] = clock_uptime() + STUCK_AFTER;
}

static void on_timer(Monitor *monitor, Timer timer)
{
    const EarlySignal *warning = &monitor->launch->early_signal;
    monitor->due[timer] = NEVER;
    switch (timer) {
    case TIMER_ATTACH:
        monitor_stop(monitor, STOP_CANCEL);
        break;
    case TIMER_WARNING:
        monitor->warned_at = clock_uptime();
        send_signal(monitor, (int)warning->signal, warning->target, NO_STEP);
        break;
    case TIMER_LIMIT:
        monitor_stop(monitor, STOP_TIME_LIMIT);
        break;
    case TIMER_SAMPLE:
        take_sample(monitor);
        break;
    case TIMER_KILL:
        kill_all(monitor);
        break;
    default:
        monitor->is_stuck = true;
        report_if_stuck(monitor);
    }
}

static void append_notice(const Launch *launch, const Message *message)
{
    Notice notice = {0};
    if (message_read(message, notice_fields, &notice, NULL) && notice.text &&
        launch->kind == KIND_BATCH)
        as_user_append_note(launch, notice.text);
    g_free(notice.text);
}

static void on_daemon(Monitor *monitor)
{
    g_autoptr(Message) message = message_receive(monitor->daemon, MAX_REQUEST_BYTES, NULL);
    MonitorCommand command = {0};
    if (!message)
        fd_close(&monitor->daemon);
    else if (message_kind(message) == MESSAGE_MONITOR_COMMAND)
        message_read(message, monitor_command_fields, &command, NULL);
    else if (message_kind(message) == MESSAGE_NOTICE)
        append_notice(monitor->launch, message);

    if (command.stop)
        monitor_stop(monitor, command.stop == STOP_REQUEUE ? STOP_REQUEUE : STOP_CANCEL);
    if (command.time_limit && command.time_limit != monitor->launch->time_limit &&
        !monitor->is_stopping)
        set_limit(monitor, command.time_limit);
    if (command.signal)
        send_signal(monitor, (int)command.signal, command.target, command.step);
}

static void on_signals(Monitor *monitor, int signals)
{
    struct signalfd_siginfo signal;
    while (read(signals, &signal, sizeof signal) > 0)
        if (signal.ssi_signo != SIGCHLD && !monitor->is_stopping) {
            monitor->outcome.lost = true; /* the machine is going down */
            monitor_stop(monitor, STOP_CANCEL);
        }
}

/* Collects the processes that have exited. Returns false when the job is over. */
static bool reap(Monitor *monitor)
{
    int status = 0;
    struct rusage usage;
    pid_t pid = 0;
    while ((pid = wait4(-1, &status, WNOHANG, &usage)) > 0) {
        if (pid != monitor->batch.pid) {
            if (!steps_reap(monitor, pid, status, &usage))
                step_log_add_orphan(monitor, &usage);
            continue;
        }
        step_log_end(monitor, &monitor->batch, status, &usage);
        monitor->outcome.exit_code = monitor->batch.exit_code;
        monitor->outcome.exit_signal = monitor->batch.exit_signal;
        monitor_stop(monitor, STOP_NONE);
    }
    return !monitor->is_stopping || pid == 0 || sandbox_is_occupied(&monitor->sandbox);
}

static Timer next_timer(const Monitor *monitor)
{
    Timer next = 0;
    for (Timer timer = 0; timer < TIMER_COUNT; timer++)
        if (monitor->due[timer] < monitor->due[next])
            next = timer;
    return next;
}

static void watch(Monitor *monitor, int signals)
{
    enum { SIGNALS, DAEMON, CONTROL, STEP_CLIENTS, CLOCK };
    auto_fd clock = clock_watch();
    while (reap(monitor)) {
        Timer timer = next_timer(monitor);
        Duration left = monitor->due[timer] - clock_uptime();
        if (left <= 0) {
            on_timer(monitor, timer);
            continue;
        }
        struct pollfd watched[] = {[SIGNALS] = {signals, POLLIN},
                                   [DAEMON] = {monitor->daemon, POLLIN},
                                   [CONTROL] = {monitor->fds.control, POLLIN},
                                   [STEP_CLIENTS] = {monitor->step_events, POLLIN},
                                   [CLOCK] = {clock, POLLIN}};
        poll(watched, G_N_ELEMENTS(watched), (int)(MIN(left, HOUR) / 1000) + 1);
        if (watched[SIGNALS].revents)
            on_signals(monitor, signals);
        if (watched[DAEMON].revents) {
            on_daemon(monitor);
        } else if (watched[CONTROL].revents) {
            fd_close(&monitor->daemon); /* there is one daemon at a time */
            monitor->daemon = accept4(monitor->fds.control, NULL, NULL, SOCK_CLOEXEC);
            report_if_stuck(monitor);
        }
        if (watched[STEP_CLIENTS].revents)
            steps_serve(monitor);
        if (watched[CLOCK].revents)
            clock_acknowledge(clock);
    }
}

/* `report` receives a pipe that will hold the reason if the script cannot be run. */
static bool start_script(Monitor *monitor, const Payload *payload, int *report, GError **error)
{
    const Launch *launch = monitor->launch;
    auto_fd file =
        openat(monitor->fds.folder, SPOOL_SCRIPT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500);
    if (file < 0 || dprintf(file, "%s", payload->script) < 0 || fchown(file, launch->uid, -1) < 0)
        return fail_errno(error, "cannot write the script to the spool");
    fd_close(&file);

    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return fail_errno(error, "cannot create a pipe");
    *report = ends[0];
    pid_t pid = as_user_run_script(&monitor->sandbox, launch, payload, ends[1]);
    fd_close(&ends[1]);
    if (pid < 0)
        return fail_errno(error, "cannot fork");
    monitor->batch = (Step){STEP_BATCH, "batch", .tasks = 1, .cpus = launch->size.cpus,
                            .gpus = launch->size.gpus};
    step_log_begin(monitor, &monitor->batch, pid);
    return true;
}

static bool check_owner(Monitor *monitor, GError **error)
{
    const Launch *launch = monitor->launch;
    UserState state = monitor->outcome.owner_state = as_user_check(launch);
    if (state == USER_VALID)
        return true;
    g_autofree char *cause = user_state_describe(state, launch->user, launch->uid);
    return fail(error, ERROR_DENIED, "%s", cause);
}

static void note_task_limit(const Monitor *monitor)
{
    if (!sandbox_ran_out_of_tasks(&monitor->sandbox))
        return;
    g_autofree char *note =
        g_strdup_printf("warning: job %" PRId64 " reached its limit of %" PRId64
                        " processes and threads, and could not start more.",
                        monitor->launch->run.id, monitor->sandbox.host->features.max_tasks);
    as_user_append_note(monitor->launch, note);
}

static bool run(Monitor *monitor, Payload *payload, int signals, GError **error)
{
    Launch *launch = monitor->launch;
    auto_fd report = -1;
    spool_reserve_outcome(monitor->fds.folder);
    if (!check_owner(monitor, error) ||
        !sandbox_create(&monitor->sandbox, launch, monitor->fds.folder, error))
        return false;
    launch->variables = environment_set(launch->variables, "TMPDIR", "%s", monitor->sandbox.tmp);
    if (launch->kind == KIND_BATCH && !start_script(monitor, payload, &report, error))
        return false;
    payload_clear(payload);

    set_limit(monitor, launch->time_limit);
    if (launch->kind == KIND_INTERACTIVE)
        monitor->due[TIMER_ATTACH] = clock_uptime() + ATTACH_TIMEOUT;
    monitor->due[TIMER_SAMPLE] = monitor->began + meter_sample_interval(&monitor->meter);
    watch(monitor, signals);
    monitor->outcome.elapsed = clock_uptime() - monitor->began;
    monitor->outcome.totals =
        meter_finish(&monitor->meter, &monitor->sandbox, monitor->outcome.elapsed);
    step_log_close(monitor);

    char failure[PIPE_BUF] = "";
    if (read(report, failure, sizeof failure - 1) > 0)
        return fail(error, ERROR_FAILED, "%s", failure);
    if (launch->kind == KIND_BATCH)
        note_task_limit(monitor);
    if (monitor->note && launch->kind == KIND_BATCH)
        as_user_append_note(launch, monitor->note);
    return true;
}

static void clean_up(Monitor *monitor, int signals)
{
    sandbox_recover(&monitor->sandbox, monitor->fds.folder);
    monitor->is_stopping = monitor->outcome.lost = true;
    kill_all(monitor);
    watch(monitor, signals);
}

bool monitor_run(const HostFeatures *host, Launch *launch, Payload *payload, SpoolFds fds)
{
    /* Whoever reads the daemon's log must not be kept waiting for its end by a job. */
    dup2(STDOUT_FILENO, STDERR_FILENO);
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGHUP, SIG_IGN);
    auto_fd signals = signals_watch((int[]){SIGCHLD, SIGTERM, SHUTDOWN_SIGNAL, 0});

    Instant start_date = g_get_real_time(); /* the clock of file dates, which no test moves */
    Monitor monitor = {launch, fds, .sandbox.host = host, .daemon = -1, .began = clock_uptime()};
    for (Timer timer = 0; timer < TIMER_COUNT; timer++)
        monitor.due[timer] = NEVER;
    steps_open(&monitor);
    g_autoptr(GError) error = NULL;
    g_autofree char *failure = NULL;
    if (!payload) {
        clean_up(&monitor, signals);
    } else if (!run(&monitor, payload, signals, &error)) {
        failure = text_printable(error->message);
        UserState owner = monitor.outcome.owner_state;
        monitor.outcome = (Outcome){
            monitor.outcome.elapsed, .exit_signal = LAUNCH_FAILED_SIGNAL, .failure = failure,
            .is_machines_fault = !monitor.batch.start_time && owner == USER_VALID,
            .owner_state = owner};
    }

    g_autofree char *tmp = g_strdup(monitor.sandbox.tmp);
    if (tmp && rmdir(tmp) < 0 && errno != ENOENT)
        as_user_remove_tree(launch, tmp);
    if (monitor.outcome.totals.elapsed)
        shm_measure(&monitor.sandbox, launch, start_date, &monitor.outcome.totals);
    sandbox_remove(&monitor.sandbox);
    bool is_recorded = spool_write_outcome(fds.folder, &monitor.outcome, NULL);
    fd_close(&monitor.fds.control); /* the daemon hears of the end before srun does */
    fd_close(&monitor.daemon);
    steps_close(&monitor);
    fd_close(&monitor.fds.srun);
    g_free(monitor.note);

    /* A large tree goes after the job's end, and its user may not be allowed to remove the top. */
    while (wait(NULL) > 0 && tmp)
        rmdir(tmp);
    return is_recorded;
}
