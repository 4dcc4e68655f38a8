/* guests.c - a monitor's side of protocol/steps.h: sharing the job among its steps. */
#include "base/each.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/process_tree.h"
#include "base/text.h"
#include "monitor/as_user.h"
#include "monitor/state.h"
#include "protocol/packet.h"
#include "protocol/steps.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/time.h>

enum {
    MOST_GUESTS = 900, /* within the usual 1024 descriptors; the rest wait to be accepted */
    MOST_STEPS = 40000,
    LONGEST_STEP_NAME = 256,
    LONGEST_CLOSE_MICROSECONDS = 100000,
};

typedef enum { GUEST_IDLE, GUEST_WAITING, GUEST_GRANTED, GUEST_RUNNING, GUEST_DONE } GuestState;

typedef struct {
    int fd; /* -1 once it has left, while its step is still ending */
    bool attends;
    GuestState state;
    StepRequest request;
    GpuSet gpus;
    Step step;
} Guest;

static void guest_destroy(void *item)
{
    Guest *guest = item;
    fd_close(&guest->fd);
    record_clear(step_request_fields, &guest->request);
    record_clear(step_fields, &guest->step);
    g_free(guest);
}

/* The socket does not block, so a guest that reads nothing only misses the message. */
static void tell(const Guest *guest, Message *message)
{
    packet_send(guest->fd, message, NULL, 0);
}

static void watch(const Monitor *monitor, int fd, Guest *guest, bool is_watched)
{
    epoll_ctl(monitor->guest_events, is_watched ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, fd,
              &(struct epoll_event){EPOLLIN, {.ptr = guest}});
}

static void on_alarm(int signal)
{
}

/* A guest can pass a socket whose close lingers for as long as it likes, which would keep us from
 * the time limit. A signal cuts that short. */
static void interrupt_closes(bool is_on)
{
    struct timeval every = {.tv_usec = is_on ? LONGEST_CLOSE_MICROSECONDS : 0};
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){every, every}, NULL);
}

void guests_open(Monitor *monitor)
{
    monitor->guests = g_ptr_array_new_with_free_func(guest_destroy);
    monitor->guest_events = epoll_create1(EPOLL_CLOEXEC);
    watch(monitor, monitor->post.srun, NULL, true);
}

void guests_close(Monitor *monitor)
{
    g_ptr_array_unref(monitor->guests);
    record_clear(step_fields, &monitor->cut_short);
    fd_close(&monitor->guest_events);
}

static void greet(Monitor *monitor)
{
    int fd = accept4(monitor->post.srun, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0)
        return;
    Guest *guest = g_new(Guest, 1);
    *guest = (Guest){fd};
    g_ptr_array_add(monitor->guests, guest);
    watch(monitor, fd, guest, true);
    if (monitor->guests->len == MOST_GUESTS)
        watch(monitor, monitor->post.srun, NULL, false);
    tell(guest, message_of(MESSAGE_GREETING, greeting_fields,
                           &(Greeting){getpid(), monitor->launch->variables}));
}

static void forget(Monitor *monitor, Guest *guest)
{
    if (monitor->guests->len == MOST_GUESTS)
        watch(monitor, monitor->post.srun, NULL, true);
    g_ptr_array_remove(monitor->guests, guest);
}

static void grant(Monitor *monitor, Guest *guest, GpuSet taken)
{
    const StepRequest *request = &guest->request;
    for (int gpu = 0; gpu_set_count(guest->gpus) < request->gpus; gpu++)
        guest->gpus |= gpu_set_of(gpu) & ~taken;
    g_autofree char *name = g_strndup(request->name ? request->name : "", LONGEST_STEP_NAME);
    guest->state = GUEST_GRANTED;
    guest->step = (Step){
        .number = request->is_interactive ? STEP_INTERACTIVE : monitor->next_step++,
        .name = text_printable(name),
        .tasks = request->tasks,
        .cpus = request->is_exact ? request->cpus : monitor->launch->size.cpus,
        .gpus = request->gpus ? request->gpus : monitor->launch->size.gpus,
    };
    tell(guest, message_of(MESSAGE_STEP_GRANTED, step_grant_fields,
                           &(StepGrant){guest->step.number, (int64_t)guest->gpus}));
}

static void grant_what_fits(Monitor *monitor)
{
    const Resources *size = &monitor->launch->size;
    int64_t cpus = size->cpus;
    GpuSet taken = 0;
    FOR_EACH(const Guest, guest, monitor->guests)
        if ((guest->state == GUEST_GRANTED || guest->state == GUEST_RUNNING) &&
            !guest->request.overlaps) {
            cpus -= guest->request.cpus;
            taken |= guest->gpus;
        }
    FOR_EACH(Guest, guest, monitor->guests)
        if (guest->state == GUEST_WAITING && !monitor->is_stopping && guest->request.cpus <= cpus &&
            guest->request.gpus <= size->gpus - gpu_set_count(taken)) {
            grant(monitor, guest, taken);
            cpus -= guest->request.cpus;
            taken |= guest->gpus;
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

/* Those without a number count too, since each adds to the log that root writes. */
static bool count_step(Monitor *monitor, GError **error)
{
    return ++monitor->steps_asked <= MOST_STEPS ||
           fail(error, ERROR_FAILED, "Step limit reached for this job (%d)", MOST_STEPS);
}

static void refuse(Guest *guest, const GError *error)
{
    guest->state = GUEST_DONE;
    tell(guest, message_create_error(error));
}

static void ask_step(Monitor *monitor, Guest *guest, const Message *message)
{
    g_autoptr(GError) error = NULL;
    if (!message_read(message, step_request_fields, &guest->request, &error) ||
        !check_request(monitor, &guest->request, &error) || !count_step(monitor, &error)) {
        refuse(guest, error);
    } else if (guest->request.overlaps) {
        grant(monitor, guest, 0);
    } else {
        guest->state = GUEST_WAITING;
        grant_what_fits(monitor);
        if (guest->state == GUEST_WAITING)
            tell(guest, message_create(MESSAGE_STEP_WAITS));
    }
}

static void run_step(Monitor *monitor, Guest *guest, int program, int socket)
{
    g_autoptr(GError) error = NULL;
    pid_t pid = -1;
    if (check_request(monitor, &guest->request, &error) &&
        (pid = as_user_run_shepherd(&monitor->cell, monitor->launch, program, socket)) < 0)
        fail_errno(&error, "cannot fork");
    if (error) {
        refuse(guest, error);
        grant_what_fits(monitor);
        return;
    }
    guest->state = GUEST_RUNNING;
    ledger_begin_step(monitor, &guest->step, pid);
}

static void release(Monitor *monitor, const Message *message)
{
    Release given = {0};
    message_read(message, release_fields, &given, NULL);
    monitor->outcome.exit_code = given.exit_code & UINT8_MAX;
    monitor->outcome.exit_signal = given.exit_signal % NSIG;
    monitor_stop(monitor, given.is_cancelled ? STOP_CANCEL : STOP_NONE);
}

/* Its shepherd sees it go too, and ends the step. */
static void see_off(Monitor *monitor, Guest *guest)
{
    watch(monitor, guest->fd, guest, false);
    fd_close(&guest->fd);
    if (guest->attends)
        monitor_stop(monitor, STOP_CANCEL);
    if (guest->state == GUEST_RUNNING)
        guest->step.state = JOB_CANCELLED;
    else
        forget(monitor, guest);
    grant_what_fits(monitor);
}

static void hear(Monitor *monitor, Guest *guest)
{
    g_auto(Packet) packet = packet_receive(guest->fd);
    MessageKind kind = packet.message ? message_kind(packet.message) : MESSAGE_ERROR;
    if (kind == MESSAGE_ATTEND && monitor->launch->kind == KIND_ATTENDED) {
        guest->attends = true;
        monitor->due[TIMER_ATTENDANCE] = NEVER;
    } else if (kind == MESSAGE_RELEASE && guest->attends) {
        release(monitor, packet.message);
    } else if (kind == MESSAGE_ASK_STEP && guest->state == GUEST_IDLE) {
        ask_step(monitor, guest, packet.message);
    } else if (kind == MESSAGE_RUN_STEP && guest->state == GUEST_GRANTED && packet.fd_count == 2) {
        run_step(monitor, guest, packet.fds[0], packet.fds[1]);
    } else {
        see_off(monitor, guest);
    }
}

void guests_serve(Monitor *monitor)
{
    struct epoll_event event;
    if (epoll_wait(monitor->guest_events, &event, 1, 0) != 1)
        return;
    interrupt_closes(true);
    if (event.data.ptr)
        hear(monitor, event.data.ptr);
    else
        greet(monitor);
    interrupt_closes(false);
}

void guests_signal(Monitor *monitor, int signal, int64_t step)
{
    FOR_EACH(Guest, guest, monitor->guests) {
        int64_t number = guest->step.number;
        if (guest->state != GUEST_RUNNING || (step == NO_STEP ? number < 0 : number != step))
            continue;
        process_tree_signal((pid_t)guest->step.pid, signal, NULL);
        if (signal == SIGKILL)
            guest->step.state = JOB_CANCELLED;
    }
}

void guests_tell_of_stop(Monitor *monitor)
{
    Stopping stopping = {monitor->outcome.stop, monitor->note};
    FOR_EACH(const Guest, guest, monitor->guests)
        tell(guest, message_of(MESSAGE_STOPPING, stopping_fields, &stopping));
}

bool guests_reap(Monitor *monitor, pid_t pid, int status, const struct rusage *usage)
{
    FOR_EACH(Guest, guest, monitor->guests) {
        if (guest->step.pid != pid)
            continue;
        guest->state = GUEST_DONE;
        ledger_end_step(monitor, &guest->step, status, usage);
        tell(guest, message_create(MESSAGE_STEP_ENDED));
        if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL && monitor->is_stopping) {
            record_clear(step_fields, &monitor->cut_short);
            monitor->cut_short = guest->step;
            record_own(step_fields, &monitor->cut_short);
        }
        if (guest->fd < 0)
            forget(monitor, guest);
        grant_what_fits(monitor);
        return true;
    }
    return false;
}
