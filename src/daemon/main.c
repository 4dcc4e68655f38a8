/* fatiad - the daemon. It starts its launcher, gives up root, and serves clients. */
#include "base/error.h"
#include "base/log.h"
#include "base/version.h"
#include "daemon/auth/directory.h"
#include "daemon/auth/password_login.h"
#include "daemon/forecast/service.h"
#include "daemon/launcher.h"
#include "daemon/policy/reload.h"
#include "daemon/report_worker.h"
#include "daemon/server.h"
#include "daemon/state_dir.h"
#include "daemon/tracker/tracker.h"
#include "daemon/web_supervisor.h"
#include "hardware/hardware.h"
#include "os/fd.h"
#include "os/identity.h"
#include "os/task.h"
#include "protocol/socket.h"
#include "store/mirror.h"

#include <getopt.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>

static const char usage[] =
    "Usage: fatiad [OPTION]...\n"
    "Run this machine's job queue, or govern a Slurm, in the foreground. Jobs go on when it "
    "stops.\n"
    "\n"
    "  --policy FILE       the site's rules (default " SYSTEM_POLICY ", if it exists)\n"
    "  --state DIR         the store, spool and socket (default " SYSTEM_STATE_DIR ")\n"
    "  --user NAME         whom a root daemon becomes (default fatia)\n"
    "  --web-user NAME     whom its dashboard runs as (default fatia-web)\n"
    "  --pretend-hardware  take the policy's node on trust, for tests and demos\n"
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
    daemon->state_dir = state || !daemon->is_personal ? g_strdup(state ? state : SYSTEM_STATE_DIR)
                                                      : personal_state_dir();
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

static void announce(const Daemon *daemon)
{
    if (!engine_local(daemon->engine)) {
        log_line("governing Slurm under %s", daemon->policy_path);
        return;
    }
    const Machine *machine = &((const Node *)daemon->policy->nodes.all->pdata[0])->machine;
    g_autofree char *size = resources_format(&machine->size);
    log_line("serving %s (%s) under %s", machine->name, size,
             daemon->policy_is_required ? daemon->policy_path : "the default policy");
    const char *fault = local_kernel_features(engine_local(daemon->engine))->filter_fault;
    if (fault && machine->size.gpus && !daemon->is_personal)
        log_line("warning: jobs can open each other's GPUs (%s); see 'fatia doctor'", fault);
}

static bool serve(Daemon *daemon, const StateDir *state, LauncherSockets *launcher, GError **error)
{
    g_autoptr(Store) store = store_open(state->store_path, error);
    if (!store || !state_dir_check_store(state, store, error) ||
        !store_switch_engine(store, daemon->policy->engine == ENGINE_SLURM, error))
        return false;
    daemon->store = store;
    daemon->store_path = state->store_path;
    daemon_adopt_first_policy(daemon);
    uv_loop_t loop;
    uv_loop_init(&loop);
    daemon->loop = &loop;
    daemon->engine = engine_create(&(EngineSetup){
        &loop, store, daemon->policy, &daemon->machine, fd_steal(&launcher->jobs), state->spool,
        state->spool_path, state->socket_path, error, tracker_observe, daemon});
    daemon->outbox = outbox_create(store);
    daemon->tracker = tracker_create(daemon);
    daemon->forecast_service = forecast_service_create(daemon);
    daemon->report_worker = report_worker_create(daemon);
    daemon->password_login = password_login_create();
    daemon->web_supervisor =
        web_supervisor_create(daemon, &loop, fd_steal(&launcher->helpers), state->socket_path);
    daemon->directory = directory_create(daemon);
    tracker_begin(daemon->tracker);
    announce(daemon);
    daemon_log_policy_harm(daemon);
    log_line("listening on %s", state->socket_path);
    sd_notify(false, "READY=1");
    server_run(daemon, &loop, state->listener);
    g_clear_pointer(&daemon->directory, directory_destroy);
    web_supervisor_destroy(daemon->web_supervisor);
    password_login_destroy(daemon->password_login);
    report_worker_destroy(daemon->report_worker);
    tracker_destroy(daemon->tracker);
    outbox_destroy(daemon->outbox);
    forecast_service_destroy(daemon->forecast_service);
    engine_destroy(daemon->engine);
    task_wait_all();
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
    g_auto(LauncherSockets) launcher = {-1, -1};
    return launcher_start(daemon, &state, uid, &launcher, error) &&
           give_up_root(daemon, uid, gid, error) && serve(daemon, &state, &launcher, error);
}

int main(int argc, char **argv)
{
    Daemon daemon = {.user = "fatia", .web_user = "fatia-web", .is_personal = geteuid() != 0};
    parse_options(&daemon, argc, argv);
    umask(022);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a file size limit is a full disk, not a crash */
    sigset_t deferred;        /* until the server is ready for it */
    sigemptyset(&deferred);
    sigaddset(&deferred, SIGHUP);
    sigprocmask(SIG_BLOCK, &deferred, NULL);

    g_autoptr(GError) error = NULL;
    if (!run(&daemon, &error))
        log_line("%s", error->message);
    wait(NULL); /* for the launcher, so that the lock is free when we have gone */

    g_clear_pointer(&daemon.policy, policy_destroy);
    machine_clear(&daemon.machine);
    g_clear_error(&daemon.hardware_fault);
    g_free(daemon.policy_checksum);
    if (daemon.policy_text)
        g_string_free(daemon.policy_text, TRUE);
    g_free(daemon.policy_path);
    g_free(daemon.state_dir);
    return error ? 1 : 0;
}
