#include "cmd/slurm/step/stepd.h"

#include "base/duration.h"
#include "base/log.h"
#include "model/task_environment.h"
#include "os/environment.h"
#include "os/fd.h"
#include "os/file.h"
#include "os/process_tree.h"
#include "os/rlimits.h"
#include "os/signals.h"
#include "protocol/packet.h"
#include "protocol/steps.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { KILL_ROUNDS = 100 }; /* the monitor kills whatever outlasts them */
#define KILL_INTERVAL (SECOND / 100)

const Field task_command_fields[] = {
    FIELD(TaskCommand, argv),
    FIELD(TaskCommand, environment),
    FIELD(TaskCommand, work_dir),
    FIELD(TaskCommand, umask),
    FIELD(TaskCommand, tasks),
    FIELD(TaskCommand, limits),
    {0},
};
const Field task_start_fields[] = {
    FIELD(TaskStart, variables), FIELD(TaskStart, has_terminal), {0}};
const Field task_event_fields[] = {FIELD(TaskEvent, task), FIELD(TaskEvent, value), {0}};

typedef struct {
    TaskCommand command;
    GHashTable *tasks; /* the number of each that runs, by pid */
    int worst;         /* a wait status */
    bool is_job_stopping;
} Tasks;

int shell_status(int status)
{
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static bool receive_command(Tasks *tasks)
{
    g_auto(Packet) packet = packet_receive(STEPD_FD);
    if (!packet.message || packet.fd_count != 1)
        return false;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", packet.fds[0]);
    g_autoptr(GString) bytes = file_read(path, MAX_REQUEST_BYTES, NULL);
    return bytes && record_read(&(Cursor){(uint8_t *)bytes->str, bytes->len}, task_command_fields,
                                &tasks->command, NULL);
}

static G_GNUC_NORETURN void become_task(Tasks *tasks, const TaskStart *start, const int *streams)
{
    TaskCommand *command = &tasks->command;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setsid();
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        dup2(streams[stream], stream);
    if (start->has_terminal)
        ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    umask(command->umask);
    environ = task_environment_finish(environment_overlay(command->environment, start->variables));
    if (chdir(command->work_dir) < 0) {
        log_line("error: cannot enter %s: %s", command->work_dir, g_strerror(errno));
        _exit(1);
    }
    signals_reset();
    rlimits_apply(command->limits);
    execvp(command->argv[0], command->argv);
    int cause = errno;
    /* Slurm also looks in the working directory. */
    if (cause == ENOENT && !strchr(command->argv[0], '/'))
        execv(command->argv[0], command->argv);
    log_line("error: execve(): %s: %s", command->argv[0], g_strerror(cause));
    _exit(cause);
}

static bool start_task(Tasks *tasks, int64_t number)
{
    g_auto(Packet) packet = packet_receive(STEPD_FD);
    TaskStart start = {0};
    pid_t pid = packet.message && packet.fd_count == 3 &&
                        message_read(packet.message, task_start_fields, &start, NULL)
                    ? fork()
                    : -1;
    if (pid == 0)
        become_task(tasks, &start, packet.fds);
    record_clear(task_start_fields, &start);
    return pid > 0 &&
           g_hash_table_insert(tasks->tasks, GINT_TO_POINTER(pid), GSIZE_TO_POINTER(number));
}

/* Collects the processes that have ended. Returns false once no child is left. */
static bool reap(Tasks *tasks)
{
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        void *number = NULL;
        if (!g_hash_table_steal_extended(tasks->tasks, GINT_TO_POINTER(pid), NULL, &number))
            continue;
        if (shell_status(status) > shell_status(tasks->worst))
            tasks->worst = status;
        TaskEvent event = {(int64_t)GPOINTER_TO_SIZE(number), status};
        packet_send(STEPD_FD, message_of(MESSAGE_TASK_ENDED, task_event_fields, &event), NULL, 0);
    }
    return pid == 0;
}

/* Passes a signal from srun to the tasks. Returns false once srun has gone. */
static bool read_srun(void)
{
    g_auto(Packet) packet = packet_receive(STEPD_FD);
    TaskEvent event = {0};
    if (!packet.message || !message_read(packet.message, task_event_fields, &event, NULL))
        return false;
    process_tree_signal(getpid(), (int)event.value, NULL);
    return true;
}

static void supervise(Tasks *tasks, int signals)
{
    struct pollfd watched[] = {{signals, POLLIN}, {STEPD_FD, POLLIN}};
    do {
        poll(watched, G_N_ELEMENTS(watched), -1);
        struct signalfd_siginfo signal;
        while (read(signals, &signal, sizeof signal) > 0)
            tasks->is_job_stopping |=
                signal.ssi_signo == SIGTERM && (pid_t)signal.ssi_pid == getppid();
        reap(tasks);
    } while (g_hash_table_size(tasks->tasks) > 0 && (!watched[1].revents || read_srun()));
}

static int exit_like(int status)
{
    if (WIFSIGNALED(status)) {
        prctl(PR_SET_DUMPABLE, 0);
        signals_reset();
        raise(WTERMSIG(status));
    }
    return WEXITSTATUS(status);
}

int stepd(int argc, char **argv)
{
    prctl(PR_SET_NAME, STEPD_NAME);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    fcntl(STEPD_FD, F_SETFD, FD_CLOEXEC);
    /* The monitor has blocked all other signals. */
    auto_fd signals = signals_watch((int[]){SIGCHLD, SIGTERM, 0});
    Tasks tasks = {.tasks = g_hash_table_new(NULL, NULL)};
    bool is_started = receive_command(&tasks);
    for (int64_t number = 0; is_started && number < tasks.command.tasks; number++)
        is_started = start_task(&tasks, number);
    if (is_started)
        supervise(&tasks, signals);

    /* When the whole job stops, the monitor gives the remaining processes their grace time. */
    for (int round = 0; !tasks.is_job_stopping && round < KILL_ROUNDS && reap(&tasks); round++) {
        process_tree_signal(getpid(), SIGKILL, NULL);
        poll(NULL, 0, KILL_INTERVAL / 1000);
    }
    _exit(is_started ? exit_like(tasks.worst) : 1);
}
