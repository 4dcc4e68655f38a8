/* steps.c - a monitor's side of protocol/steps.h: sharing the job among its steps, and
 * logging when each ran, how it ended and what it used. */
#include "protocol/steps.h"
#include "base/error.h"
#include "base/foreach.h"
#include "base/text.h"
#include "monitor/as_user.h"
#include "monitor/internal.h"
#include "os/clock.h"
#include "os/fd.h"
#include "os/process_tree.h"
#include "protocol/packet.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>

enum {
    MAX_STEP_CLIENTS = 900, /* This fits in 1024 descriptors. Others wait to be accepted. */
    MAX_STEPS = 40000,
    MAX_STEP_NAME_LENGTH = 256,
    MAX_CLOSE_MICROSECONDS = 100000,
};

typedef enum {
    STEP_CLIENT_IDLE,
    STEP_CLIENT_WAITING,
    STEP_CLIENT_GRANTED,
    STEP_CLIENT_RUNNING,
    STEP_CLIENT_DONE
} StepClientState;

typedef struct {
    int fd; /* -1 once it has left, while its step is still ending */
    bool is_attached;
    StepClientState state;
    StepRequest request;
    GpuSet gpus;
    Step step;
} StepClient;

/* Returns the time since the job began. It is never 0, which stands for "not yet". */
static Duration since_start(const Monitor *monitor)
{
    return MAX(clock_uptime() - monitor->began, 1);
}

void step_log_begin(Monitor *monitor, Step *step, pid_t pid)
{
    step->pid = pid;
    step->state = JOB_RUNNING;
    step->start_time = since_start(monitor);
    monitor->meter.cpu_clock = 0;
    spool_log_step(monitor->fds.folder, step);
}

void step_log_add_orphan(Monitor *monitor, const struct rusage *usage)
{
    step_add_use(monitor->cut_short.name ? &monitor->cut_short : &monitor->batch, usage);
    monitor->has_orphans = true;
}

void step_log_close(Monitor *monitor)
{
    if (monitor->has_orphans && monitor->batch.name)
        spool_log_step(monitor->fds.folder, &monitor->batch);
    if (monitor->cut_short.name)
        spool_log_step(monitor->fds.folder, &monitor->cut_short);
}

void step_log_end(Monitor *monitor, Step *step, int status, const struct rusage *usage)
{
    if (sandbox_ran_out_of_memory(&monitor->sandbox))
        monitor_stop(monitor, STOP_MEMORY);
    if (monitor->is_stopping)
        step->state = monitor->outcome.stop == STOP_MEMORY ? JOB_OUT_OF_MEMORY : JOB_CANCELLED;
    else if (step->state == JOB_RUNNING)
        step->state = status ? JOB_FAILED : JOB_COMPLETED;
    step->pid = 0;
    step->end_time = since_start(monitor);
    step->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    step->exit_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    step_add_use(step, usage);
    spool_log_step(monitor->fds.folder, step);
}

static void step_client_destroy(void *item)
{
    StepClient *client = item;
    fd_close(&client->fd);
    record_clear(step_request_fields, &client->request);
    record_clear(step_fields, &client->step);
    g_free(client);
}

/* The socket does not block, so a client that reads nothing only misses the message. */
static void send_to(const StepClient *client, Message *message)
{
    packet_send(client->fd, message, NULL, 0);
}

static void watch(const Monitor *monitor, int fd, StepClient *client, bool is_watched)
{
    epoll_ctl(monitor->step_events, is_watched ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, fd,
              &(struct epoll_event){EPOLLIN, {.ptr = client}});
}

static void on_alarm(int signal)
{
}

/* A client can pass a socket whose close lingers for as long as it likes, which would keep us from
 * the time limit. A signal cuts that short. */
static void interrupt_closes(bool is_on)
{
    struct timeval every = {.tv_usec = is_on ? MAX_CLOSE_MICROSECONDS : 0};
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){every, every}, NULL);
}

void steps_open(Monitor *monitor)
{
    monitor->step_clients = g_ptr_array_new_with_free_func(step_client_destroy);
    monitor->step_events = epoll_create1(EPOLL_CLOEXEC);
    watch(monitor, monitor->fds.srun, NULL, true);
}

void steps_close(Monitor *monitor)
{
    g_ptr_array_unref(monitor->step_clients);
    record_clear(step_fields, &monitor->cut_short);
    fd_close(&monitor->step_events);
}

static void accept_client(Monitor *monitor)
{
    int fd = accept4(monitor->fds.srun, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0)
        return;
    StepClient *client = NEW(StepClient, fd);
    g_ptr_array_add(monitor->step_clients, client);
    watch(monitor, fd, client, true);
    if (monitor->step_clients->len == MAX_STEP_CLIENTS)
        watch(monitor, monitor->fds.srun, NULL, false);
    send_to(client, message_of(MESSAGE_HELLO, hello_fields,
                               &(Hello){getpid(), monitor->launch->variables}));
}

static void remove_client(Monitor *monitor, StepClient *client)
{
    if (monitor->step_clients->len == MAX_STEP_CLIENTS)
        watch(monitor, monitor->fds.srun, NULL, true);
    g_ptr_array_remove(monitor->step_clients, client);
}

static void grant(Monitor *monitor, StepClient *client, GpuSet taken)
{
    const StepRequest *request = &client->request;
    for (int gpu = 0; gpu_set_count(client->gpus) < request->gpus; gpu++)
        client->gpus |= gpu_set_of(gpu) & ~taken;
    g_autofree char *name = g_strndup(request->name ? request->name : "", MAX_STEP_NAME_LENGTH);
    client->state = STEP_CLIENT_GRANTED;
    client->step = (Step){
        .number = request->is_interactive ? STEP_INTERACTIVE : monitor->next_step++,
        .name = text_printable(name),
        .tasks = request->tasks,
        .cpus = request->is_exact ? request->cpus : monitor->launch->size.cpus,
        .gpus = request->gpus ? request->gpus : monitor->launch->size.gpus,
    };
    send_to(client, message_of(MESSAGE_STEP_GRANTED, step_grant_fields,
                               &(StepGrant){client->step.number, (int64_t)client->gpus}));
}

static void grant_what_fits(Monitor *monitor)
{
    const Resources *size = &monitor->launch->size;
    int64_t cpus = size->cpus;
    GpuSet taken = 0;
    FOR_EACH(const StepClient, client, monitor->step_clients)
        if ((client->state == STEP_CLIENT_GRANTED || client->state == STEP_CLIENT_RUNNING) &&
            !client->request.overlaps) {
            cpus -= client->request.cpus;
            taken |= client->gpus;
        }
    FOR_EACH(StepClient, client, monitor->step_clients)
        if (client->state == STEP_CLIENT_WAITING && !monitor->is_stopping &&
            client->request.cpus <= cpus &&
            client->request.gpus <= size->gpus - gpu_set_count(taken)) {
            grant(monitor, client, taken);
            cpus -= client->request.cpus;
            taken |= client->gpus;
        }
}

static bool check_request(const Monitor *monitor, const StepRequest *request, GError **error)
{
    const Resources *size = &monitor->launch->size;
    if (monitor->is_stopping)
        return fail(error, ERROR_JOB_ENDED, "Job/step already completing or completed");
    if (request->cpus < 1 || request->cpus > size->cpus)
        return fail(error, ERROR_HARDWARE, "More processors requested than permitted");
    return (request->gpus >= 0 && request->gpus <= size->gpus) ||
           fail(error, ERROR_HARDWARE, "Invalid generic resource (gres) specification");
}

/* Steps without a number count too, since each adds to the log that root writes. */
static bool count_step(Monitor *monitor, GError **error)
{
    return ++monitor->steps_asked <= MAX_STEPS ||
           fail(error, ERROR_FAILED, "Step limit reached for this job (%d)", MAX_STEPS);
}

static void refuse(StepClient *client, const GError *error)
{
    client->state = STEP_CLIENT_DONE;
    send_to(client, message_create_error(error));
}

static void request_step(Monitor *monitor, StepClient *client, const Message *message)
{
    g_autoptr(GError) error = NULL;
    if (!message_read(message, step_request_fields, &client->request, &error) ||
        !check_request(monitor, &client->request, &error) || !count_step(monitor, &error)) {
        refuse(client, error);
    } else if (client->request.overlaps) {
        grant(monitor, client, 0);
    } else {
        client->state = STEP_CLIENT_WAITING;
        grant_what_fits(monitor);
        if (client->state == STEP_CLIENT_WAITING)
            send_to(client, message_create(MESSAGE_STEP_WAITS));
    }
}

static void run_step(Monitor *monitor, StepClient *client, int program, int socket)
{
    g_autoptr(GError) error = NULL;
    pid_t pid = -1;
    if (check_request(monitor, &client->request, &error) &&
        (pid = as_user_run_stepd(&monitor->sandbox, monitor->launch, program, socket)) < 0)
        fail_errno(&error, "cannot fork");
    if (error) {
        refuse(client, error);
        grant_what_fits(monitor);
        return;
    }
    client->state = STEP_CLIENT_RUNNING;
    step_log_begin(monitor, &client->step, pid);
}

static void release(Monitor *monitor, const Message *message)
{
    Release given = {0};
    message_read(message, release_fields, &given, NULL);
    monitor->outcome.exit_code = given.exit_code & UINT8_MAX;
    monitor->outcome.exit_signal = given.exit_signal % NSIG;
    monitor_stop(monitor, given.is_cancelled ? STOP_CANCEL : STOP_NONE);
}

/* The client's stepd sees it leave too, and ends the step. */
static void disconnect(Monitor *monitor, StepClient *client)
{
    watch(monitor, client->fd, client, false);
    fd_close(&client->fd);
    if (client->is_attached)
        monitor_stop(monitor, STOP_CANCEL);
    if (client->state == STEP_CLIENT_RUNNING)
        client->step.state = JOB_CANCELLED;
    else
        remove_client(monitor, client);
    grant_what_fits(monitor);
}

static void receive(Monitor *monitor, StepClient *client)
{
    g_auto(Packet) packet = packet_receive(client->fd);
    MessageKind kind = packet.message ? message_kind(packet.message) : MESSAGE_ERROR;
    if (kind == MESSAGE_ATTACH && monitor->launch->kind == KIND_INTERACTIVE) {
        client->is_attached = true;
        monitor->due[TIMER_ATTACH] = NEVER;
    } else if (kind == MESSAGE_RELEASE && client->is_attached) {
        release(monitor, packet.message);
    } else if (kind == MESSAGE_ASK_STEP && client->state == STEP_CLIENT_IDLE) {
        request_step(monitor, client, packet.message);
    } else if (kind == MESSAGE_RUN_STEP && client->state == STEP_CLIENT_GRANTED &&
               packet.fd_count == 2) {
        run_step(monitor, client, packet.fds[0], packet.fds[1]);
    } else {
        disconnect(monitor, client);
    }
}

void steps_serve(Monitor *monitor)
{
    struct epoll_event event;
    if (epoll_wait(monitor->step_events, &event, 1, 0) != 1)
        return;
    interrupt_closes(true);
    if (event.data.ptr)
        receive(monitor, event.data.ptr);
    else
        accept_client(monitor);
    interrupt_closes(false);
}

void steps_signal(Monitor *monitor, int signal, int64_t step)
{
    FOR_EACH(StepClient, client, monitor->step_clients) {
        int64_t number = client->step.number;
        if (client->state != STEP_CLIENT_RUNNING || (step == NO_STEP ? number < 0 : number != step))
            continue;
        process_tree_signal((pid_t)client->step.pid, signal, NULL);
        if (signal == SIGKILL)
            client->step.state = JOB_CANCELLED;
    }
}

void steps_notify_stop(Monitor *monitor)
{
    Stopping stopping = {monitor->outcome.stop, monitor->note};
    FOR_EACH(const StepClient, client, monitor->step_clients)
        send_to(client, message_of(MESSAGE_STOPPING, stopping_fields, &stopping));
}

bool steps_reap(Monitor *monitor, pid_t pid, int status, const struct rusage *usage)
{
    FOR_EACH(StepClient, client, monitor->step_clients) {
        if (client->step.pid != pid)
            continue;
        client->state = STEP_CLIENT_DONE;
        step_log_end(monitor, &client->step, status, usage);
        send_to(client, message_create(MESSAGE_STEP_ENDED));
        if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL && monitor->is_stopping) {
            record_clear(step_fields, &monitor->cut_short);
            monitor->cut_short = client->step;
            record_dup_strings(step_fields, &monitor->cut_short);
        }
        if (client->fd < 0)
            remove_client(monitor, client);
        grant_what_fits(monitor);
        return true;
    }
    return false;
}
