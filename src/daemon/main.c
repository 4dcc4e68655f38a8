/* fatiad - the daemon. It starts its launcher, gives up root, and serves clients. */
#include "base/error.h"
#include "base/log.h"
#include "base/version.h"
#include "daemon/policy/reload.h"
#include "daemon/server.h"
#include "daemon/tracker/tracker.h"
#include "hardware/hardware.h"
#include "os/fd.h"
#include "os/identity.h"
#include "protocol/launch.h"
#include "protocol/socket.h"
#include "store/mirror.h"

#include <fcntl.h>
#include <getopt.h>
#include <pwd.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>

enum { FD_COUNT = LAUNCHER_FD_END - LAUNCHER_DAEMON_FD };

static const char usage[] =
    "Usage: fatiad [OPTION]...\n"
    "Run this machine's job queue, or govern a Slurm, in the foreground. Jobs go on when it "
    "stops.\n"
    "\n"
    "  --policy FILE       the site's rules (default " SYSTEM_POLICY ", if it exists)\n"
    "  --state DIR         the store, spool and socket (default " SYSTEM_STATE_DIR ")\n"
    "  --user NAME         the user to run as, when started by root (default fatia)\n"
    "  --web-user NAME     the user that the dashboard runs as (default fatia-web)\n"
    "  --pretend-hardware  do not check the policy's node, for tests and demos\n"
    "  --allow-root-jobs   run jobs that root submits\n"
    "\n"
    "Started by an ordinary user, it serves that user alone, from ~/.config/fatia/policy.yaml\n"
    "and ~/.local/state/fatia. SIGHUP reloads the policy.\n";

static void parse_options(Daemon *daemon, int argc, char **argv)
{
    static const struct option options[] = {
        {"policy", required_argument, NULL, 'p'},
        {"state", required_argument, NULL, 's'},
        {"user", required_argument, NULL, 'u'},
        {"web-user", required_argument, NULL, 'w'},
        {"pretend-hardware", no_argument, NULL, 'P'},
        {"allow-root-jobs", no_argument, NULL, 'R'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    const char *policy = NULL;
    const char *state = NULL;
    for (int option; (option = getopt_long(argc, argv, "hV", options, NULL)) != -1;) {
        switch (option) {
        case 'p':
            policy = optarg;
            break;
        case 's':
            state = optarg;
            break;
        case 'u':
            daemon->user = optarg;
            break;
        case 'w':
            daemon->web_user = optarg;
            break;
        case 'P':
            daemon->pretend_hardware = true;
            break;
        case 'R':
            daemon->allow_root_jobs = true;
            break;
        case 'h':
        case 'V':
            fputs(option == 'h' ? usage : "fatiad " FATIA_VERSION "\n", stdout);
            exit(0);
        default:
            log_line("see 'fatiad --help'");
            exit(2);
        }
    }
    if (optind < argc) {
        log_line("'%s' is not an option; for a policy file, write --policy FILE", argv[optind]);
        exit(2);
    }
    daemon->policy_is_required = policy != NULL;
    daemon->policy_path = policy ? g_canonicalize_filename(policy, NULL) : default_policy_path();
    if (!state && !daemon->is_personal)
        state = SYSTEM_STATE_DIR;
    daemon->state_dir = state ? g_strdup(state) : personal_state_dir();
}

static bool find_user(const Daemon *daemon, uid_t *uid, gid_t *gid, GError **error)
{
    if (daemon->is_personal)
        return true;
    const struct passwd *user = getpwnam(daemon->user);
    if (!user)
        return fail(error, ERROR_FAILED,
                    "there is no user '%s' to run as; create one with 'useradd --system %s', or "
                    "name another with --user",
                    daemon->user, daemon->user);
    *uid = user->pw_uid;
    *gid = user->pw_gid;
    return true;
}

/* Starts a program in its own session, so that Ctrl-C reaches only the daemon. Returns an errno. */
static int spawn(const char *path, char *const *argv, const int fds[FD_COUNT])
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    int copies[FD_COUNT]; /* They are high, so that no dup2 overwrites one that is still needed. */
    for (int i = 0; i < FD_COUNT; i++) {
        copies[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, LAUNCHER_FD_END);
        posix_spawn_file_actions_adddup2(&actions, copies[i], LAUNCHER_DAEMON_FD + i);
    }
    posix_spawn_file_actions_addclosefrom_np(&actions, LAUNCHER_FD_END);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    pid_t pid = 0;
    int failure = posix_spawn(&pid, path, &actions, &attributes, argv, environ);

    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    for (int i = 0; i < FD_COUNT; i++)
        fd_close(&copies[i]);
    return failure;
}

/* Starts the part of the daemon that stays root. `*jobs_socket` speaks protocol/launch.h, and the
 * launcher exits when it closes. `*helpers_socket` speaks protocol/web.h. */
static bool start_launcher(const Daemon *daemon, const StateDir *state, uid_t uid, int *jobs_socket,
                           int *helpers_socket, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self)
        return false;
    int jobs[2] = {-1, -1};
    int helpers[2] = {-1, -1};
    bool is_paired =
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, jobs) == 0 &&
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, helpers) == 0;
    *jobs_socket = jobs[0];
    *helpers_socket = helpers[0];
    auto_fd their_jobs = jobs[1];
    auto_fd their_helpers = helpers[1];
    if (!is_paired)
        return fail_errno(error, "cannot create a socket for the launcher");

    g_autofree char *number = g_strdup_printf("%u", uid);
    char *argv[] = {"fatia-launcher", number, daemon->web_user,
                    daemon->allow_root_jobs ? "--allow-root-jobs" : NULL, NULL};
    g_autofree char *folder = g_path_get_dirname(self);
    g_autofree char *path = g_build_filename(folder, argv[0], NULL);
    errno = spawn(path, argv, (int[]){their_jobs, state->spool, state->lock, their_helpers});
    return errno == 0 || fail_errno(error, "cannot start %s", path);
}

static bool give_up_root(const Daemon *daemon, uid_t uid, gid_t gid, GError **error)
{
    if (daemon->is_personal)
        return true;
    if (!user_become(daemon->user, uid, gid, gid, error))
        return false;
    if (daemon->policy_is_required && access(daemon->policy_path, R_OK) < 0)
        log_line("warning: user %s cannot read %s, so it cannot be reloaded", daemon->user,
                 daemon->policy_path);
    return true;
}

static void log_start(const Daemon *daemon)
{
    if (!daemon->local) {
        log_line("governing Slurm under %s", daemon->policy_path);
        return;
    }
    const Machine *machine = &((const Node *)daemon->policy->nodes.all->pdata[0])->machine;
    g_autofree char *size = resources_format(&machine->size);
    log_line("serving %s (%s) under %s", machine->name, size,
             daemon->policy_is_required ? daemon->policy_path : "the default policy");
    const char *fault = local_kernel_features(daemon->local)->filter_fault;
    if (fault && machine->size.gpus && !daemon->is_personal)
        log_line("warning: jobs can open each other's GPUs (%s); see 'fatia doctor'", fault);
}

static bool serve(Daemon *daemon, const StateDir *state, int *jobs_socket, int *helpers_socket,
                  GError **error)
{
    g_autoptr(Store) store = store_open(state->store_path, error);
    if (!store || !state_dir_check_store(state, store, error) ||
        !store_switch_engine(store, daemon->policy->engine == ENGINE_SLURM, error))
        return false;
    daemon->store = store;
    daemon_adopt_first_policy(daemon);
    uv_loop_t loop;
    uv_loop_init(&loop);
    daemon->loop = &loop;
    daemon_create_parts(daemon, state, fd_steal(jobs_socket), fd_steal(helpers_socket), error);
    tracker_begin(daemon->tracker);
    log_start(daemon);
    daemon_log_policy_harm(daemon);
    log_line("listening on %s", state->socket_path);
    sd_notify(false, "READY=1");
    server_run(daemon, state->listener);
    daemon_destroy_parts(daemon);
    uv_loop_close(&loop);
    return !*error;
}

static bool run(Daemon *daemon, GError **error)
{
    if (!hardware_detect(&daemon->machine, &daemon->hardware_fault))
        log_line("warning: %s", daemon->hardware_fault->message);

    uid_t uid = geteuid();
    gid_t gid = getegid();
    g_auto(StateDir) state = STATE_DIR_INIT;
    if (!daemon_read_first_policy(daemon, error) || !find_user(daemon, &uid, &gid, error) ||
        !state_dir_open(&state, daemon->state_dir, uid, gid, error))
        return false;
    if (chdir("/") < 0)
        return fail_errno(error, "cannot enter /");
    auto_fd jobs = -1;
    auto_fd helpers = -1;
    return start_launcher(daemon, &state, uid, &jobs, &helpers, error) &&
           give_up_root(daemon, uid, gid, error) && serve(daemon, &state, &jobs, &helpers, error);
}

int main(int argc, char **argv)
{
    Daemon daemon = {.user = "fatia", .web_user = "fatia-web", .is_personal = geteuid() != 0};
    parse_options(&daemon, argc, argv);
    umask(022);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* A limit on file size must act as a full disk, not as a crash. */
    sigset_t deferred;        /* The server unblocks these when it is ready. */
    sigemptyset(&deferred);
    sigaddset(&deferred, SIGHUP);
    sigprocmask(SIG_BLOCK, &deferred, NULL);

    g_autoptr(GError) error = NULL;
    if (!run(&daemon, &error))
        log_line("%s", error->message);
    wait(NULL); /* Wait for the launcher, so that the lock is free once the daemon has gone. */

    g_clear_pointer(&daemon.policy, policy_destroy);
    machine_clear(&daemon.machine);
    g_clear_error(&daemon.hardware_fault);
    if (daemon.policy_text)
        g_string_free(daemon.policy_text, TRUE);
    g_free(daemon.policy_path);
    g_free(daemon.state_dir);
    return error ? 1 : 0;
}
