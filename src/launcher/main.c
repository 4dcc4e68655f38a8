/* fatia-launcher - the part of the daemon that stays root.
 *
 * It starts monitors, removes ended runs' folders, sets the GPU fence and starts the two helpers,
 * and exits when the daemon does. It holds the state folder's lock until then, so the next daemon
 * cannot look at the spool while a start is still on its way. */
#include "base/error.h"
#include "monitor/monitor.h"
#include "os/fd.h"
#include "os/identity.h"
#include "os/process_tree.h"
#include "os/signals.h"
#include "protocol/packet.h"
#include "protocol/requests.h"
#include "protocol/socket.h"
#include "protocol/web.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    MAX_LAUNCH_BYTES = 2 * MAX_REQUEST_BYTES, /* the daemon adds to what a client sent */
    KILL_ROUNDS = 100, /* against forks; an unkillable process must not hang us */
    HELPER_MILLISECONDS = 2500,
};

typedef struct {
    char **argv;
    uid_t daemon_uid;
    bool allow_root_jobs;
    int signals;
    GHashTable *children; /* the pids of the monitors and helpers started here */
    GHashTable *helpers;
    HostFeatures host;
} Launcher;

/* A monitor is only forked: that is quicker than exec, and an upgrade cannot mix two versions. */
static G_GNUC_NORETURN void become_monitor(Launcher *launcher, Launch *launch, Payload *payload,
                                           SpoolFds fds)
{
    for (int fd = LAUNCHER_DAEMON_FD; fd < LAUNCHER_FD_END; fd++)
        close(fd);
    close(launcher->signals);
    fd_close(&launcher->host.devices.fence);

    static const char title[] = "fatia-monitor"; /* so that "pkill launcher" spares it */
    prctl(PR_SET_NAME, title);
    for (char **word = launcher->argv; *word; word++)
        strncpy(*word, word == launcher->argv ? title : "", strlen(*word));
    exit(monitor_run(&launcher->host, launch, payload, fds) ? 0 : 1);
}

static int listen_for(uid_t uid, int folder, const char *name, int type)
{
    auto_fd fd = socket_listen(folder, name, type, 0600);
    return fd >= 0 && fchownat(folder, name, uid, -1, 0) == 0 ? fd_steal(&fd) : -1;
}

/* Without a payload, the monitor only cleans up after the run of an existing folder. */
static bool start_monitor(Launcher *launcher, Launch *launch, Payload *payload, GError **error)
{
    g_autofree char *name = spool_folder_name(launch->run);
    if (payload && launch->uid == 0 && !launcher->allow_root_jobs)
        return fail(error, ERROR_DENIED, "fatiad runs without --allow-root-jobs");
    if (payload && mkdirat(LAUNCHER_SPOOL_FD, name, 0755) < 0)
        return fail_errno(error, "cannot create spool/%s", name);
    auto_fd folder = spool_open(LAUNCHER_SPOOL_FD, launch->run);
    auto_fd control = listen_for(launcher->daemon_uid, folder, SPOOL_CONTROL, SOCK_STREAM);
    auto_fd srun = listen_for(launch->uid, folder, SPOOL_SRUN, SOCK_SEQPACKET);
    if (control < 0 || srun < 0)
        return fail_errno(error, "cannot create the sockets in spool/%s", name);

    pid_t pid = fork();
    if (pid < 0)
        return fail_errno(error, "cannot start its monitor");
    if (pid == 0)
        become_monitor(launcher, launch, payload, (SpoolFds){folder, control, srun});
    g_hash_table_add(launcher->children, GINT_TO_POINTER(pid));
    return true;
}

/* A clean-up takes only the run's name from the daemon. With a uid and a log of its choice, the
 * daemon could have root append a notice to any file. */
static bool start_clean_up(Launcher *launcher, RunName run, GError **error)
{
    auto_fd folder = spool_open(LAUNCHER_SPOOL_FD, run);
    struct stat srun;
    uid_t owner = fstatat(folder, SPOOL_SRUN, &srun, 0) == 0 ? srun.st_uid : launcher->daemon_uid;
    return start_monitor(launcher, &(Launch){run, KIND_DETACHED, owner}, NULL, error);
}

static bool start_job(Launcher *launcher, const Message *request, GError **error)
{
    bool is_new = message_kind(request) == MESSAGE_START_JOB;
    g_auto(Launch) launch = {0};
    g_auto(Payload) payload = {0};
    Cursor body = message_body(request);
    if (!record_read(&body, launch_fields, &launch, error) ||
        (is_new && !record_read(&body, payload_fields, &payload, error)))
        return false;

    g_autoptr(GError) refusal = NULL;
    /* The monitor loads the zone as root, so it must be one of the system's. */
    if (launch.timezone && (*launch.timezone == '/' || strstr(launch.timezone, "..")))
        g_clear_pointer(&launch.timezone, g_free);
    if (is_new)
        start_monitor(launcher, &launch, &payload, &refusal);
    else
        start_clean_up(launcher, launch.run, &refusal);
    g_autoptr(Message) reply = message_of(MESSAGE_DONE, job_result_fields,
                                          &(JobResult){.id = launch.run.id,
                                                       .code = refusal ? refusal->code : 0,
                                                       .error = refusal ? refusal->message : NULL});
    return message_send(LAUNCHER_DAEMON_FD, reply, error);
}

static bool remove_spool(const Message *request, GError **error)
{
    g_auto(Launch) launch = {0};
    if (!message_read(request, launch_fields, &launch, error))
        return false;
    DIR *folder = fdopendir(spool_open(LAUNCHER_SPOOL_FD, launch.run));
    if (!folder)
        return true;
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    g_autofree char *name = spool_folder_name(launch.run);
    unlinkat(LAUNCHER_SPOOL_FD, name, AT_REMOVEDIR);
    return true;
}

static bool set_fence(Launcher *launcher, const Message *request, GError **error)
{
    Fence fence = {0};
    bool is_read = message_read(request, fence_fields, &fence, error);
    if (is_read)
        host_set_fence(&launcher->host, &fence, launcher->daemon_uid);
    record_clear(fence_fields, &fence);
    g_autoptr(Message) reply =
        message_of(MESSAGE_CONFINE, kernel_features_fields, &launcher->host.features);
    return is_read && message_send(LAUNCHER_DAEMON_FD, reply, error);
}

static bool serve(Launcher *launcher, GError **error)
{
    g_autoptr(Message) request = message_receive(LAUNCHER_DAEMON_FD, MAX_LAUNCH_BYTES, error);
    if (!request)
        return false;
    switch (message_kind(request)) {
    case MESSAGE_CONFINE:
        return set_fence(launcher, request, error);
    case MESSAGE_START_JOB:
    case MESSAGE_CLEAN_UP_JOB:
        return start_job(launcher, request, error);
    case MESSAGE_REMOVE_SPOOL:
        return remove_spool(request, error);
    default:
        return fail(error, ERROR_FAILED, "unknown request %u", message_kind(request));
    }
}

/* A monitor that is killed leaves its job's processes to us. Without a cgroup, nobody else
 * could find them. */
static void reap(Launcher *launcher)
{
    struct signalfd_siginfo signal;
    while (read(launcher->signals, &signal, sizeof signal) > 0)
        continue;
    bool orphans = false;
    int status = 0;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        bool is_helper = g_hash_table_remove(launcher->helpers, GINT_TO_POINTER(pid));
        orphans |= g_hash_table_remove(launcher->children, GINT_TO_POINTER(pid)) && status != 0 &&
                   !is_helper;
    }
    for (int round = 0; orphans && round < KILL_ROUNDS; round++)
        orphans = process_tree_signal(getpid(), SIGKILL, launcher->children) > 0;
}

static bool become_web_user(const char *name, GError **error)
{
    if (geteuid() != 0)
        return true;
    const struct passwd *user = getpwnam(name);
    if (!user || user->pw_uid == 0)
        return fail(
            error, ERROR_FAILED,
            "there is no unprivileged user '%s' to run it as; create one with 'useradd --system "
            "fatia-web', or name another with --web-user",
            name);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return user_become(name, user->pw_uid, user->pw_gid, user->pw_gid, error);
}

/* The program is opened first, since its user may not be able to reach its folder. */
static bool exec_helper(char *name, const char *web_user, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self)
        return false;
    g_autofree char *folder = g_path_get_dirname(self);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    int program = open(path, O_PATH | O_CLOEXEC);
    if (program >= 0 && web_user && !become_web_user(web_user, error))
        return false;
    if (program >= 0)
        fexecve(program, (char *[]){name, NULL}, environ);
    return fail_errno(error, "cannot start %s", path);
}

/* Starts one of the helpers of protocol/web.h. Returns false once the daemon has gone. */
static bool start_helper(Launcher *launcher, const char *web_user)
{
    g_auto(Packet) packet = packet_receive(LAUNCHER_HELPERS_FD);
    if (!packet.message)
        return false;
    bool is_web = message_kind(packet.message) == MESSAGE_START_WEB;
    if (packet.fd_count != 1 || !(is_web || message_kind(packet.message) == MESSAGE_CHECK_PASSWORD))
        return true;
    pid_t pid = fork();
    if (pid == 0) {
        signals_reset();
        dup2(packet.fds[0], HELPER_FD);
        closefrom(HELPER_FD + 1);
        GError *error = NULL;
        exec_helper(is_web ? WEB_PROGRAM : PASSWORD_PROGRAM, is_web ? web_user : NULL, &error);
        message_send(HELPER_FD, message_create_error(error), NULL);
        _exit(1);
    }
    if (pid > 0) {
        g_hash_table_add(launcher->children, GINT_TO_POINTER(pid));
        g_hash_table_add(launcher->helpers, GINT_TO_POINTER(pid));
    }
    return true;
}

/* The helpers exit when the daemon does. Waiting a moment frees the port for the next daemon. */
static void await_helpers(Launcher *launcher)
{
    while (g_hash_table_size(launcher->helpers) > 0 &&
           poll(&(struct pollfd){launcher->signals, POLLIN}, 1, HELPER_MILLISECONDS) > 0)
        reap(launcher);
}

/* Its arguments are the daemon's uid, the web process's user, and perhaps --allow-root-jobs. */
int main(int argc, char **argv)
{
    guint64 daemon_uid = 0;
    if (argc < 3 || !g_ascii_string_to_unsigned(argv[1], 10, 0, UINT32_MAX, &daemon_uid, NULL)) {
        fputs("fatia-launcher is started by fatiad, not by hand\n", stderr);
        return 2;
    }
    signals_reset();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SHUTDOWN_SIGNAL, _exit); /* no job may start in a scope that is stopping */
    auto_fd signals = signals_watch((int[]){SIGCHLD, 0});
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    g_autoptr(GHashTable) children = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) helpers = g_hash_table_new(NULL, NULL);
    Launcher launcher = {.argv = argv,
                         .daemon_uid = daemon_uid,
                         .allow_root_jobs = g_strcmp0(argv[3], "--allow-root-jobs") == 0,
                         .signals = signals,
                         .children = children,
                         .helpers = helpers};
    host_features_find(&launcher.host, LAUNCHER_SPOOL_FD);
    g_autoptr(GError) error = NULL;
    struct pollfd watched[] = {
        {signals, POLLIN, 0}, {LAUNCHER_DAEMON_FD, POLLIN, 0}, {LAUNCHER_HELPERS_FD, POLLIN, 0}};
    do {
        TEMP_FAILURE_RETRY(poll(watched, G_N_ELEMENTS(watched), -1));
        reap(&launcher);
        if (watched[2].revents && !start_helper(&launcher, argv[2]))
            watched[2].fd = -1;
    } while (!watched[1].revents || serve(&launcher, &error));

    await_helpers(&launcher);
    host_features_clear(&launcher.host);
    if (error->code == ERROR_UNREACHABLE)
        return 0;
    fprintf(stderr, "fatia-launcher: %s\n", error->message);
    return 1;
}
