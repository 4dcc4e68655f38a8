#include "daemon/handlers/doctor_system.h"

#include "base/size.h"
#include "model/health_check.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <systemd/sd-bus.h>
#include <systemd/sd-daemon.h>

/* The event loop waits for logind, which usually answers in milliseconds. */
#define LOGIND_TIMEOUT (SECOND / 2)

#define USE_APPTAINER "Have users run containers with Apptainer, which stays inside the job."

enum { ENOUGH_OPEN_FILES = 65536 }; /* for the data loaders of a large training job */

/* The daemon's hard limits are those of the jobs. */
static void check_limits(const KernelFeatures *features, GPtrArray *checks)
{
    struct rlimit files;
    struct rlimit locked;
    getrlimit(RLIMIT_NOFILE, &files);
    getrlimit(RLIMIT_MEMLOCK, &locked);
    bool can_lock_all = locked.rlim_max == RLIM_INFINITY;
    bool is_enough = can_lock_all && files.rlim_max >= ENOUGH_OPEN_FILES;
    g_autofree char *memory =
        can_lock_all ? g_strdup("unlimited") : size_format((int64_t)locked.rlim_max);
    health_check_add(
        checks, "limits", is_enough ? HEALTH_OK : HEALTH_PARTLY,
        is_enough ? NULL
                  : "Start fatiad with higher hard limits, as its systemd unit does with "
                    "LimitNOFILE and LimitMEMLOCK.",
        "A job gets its submitter's limits, up to %ju open files and %s locked memory.",
        (uintmax_t)files.rlim_max, memory);
    if (features->max_tasks)
        health_check_add(checks, "pids", HEALTH_OK, NULL,
                         "The kernel holds each job to %" PRId64 " processes and threads.",
                         features->max_tasks);
    else
        health_check_add(
            checks, "pids", HEALTH_PARTLY,
            "Start fatiad as root, on a machine whose cgroup v2 has the pids controller.",
            "Without the kernel's pids controller, one job can take all the machine's "
            "process ids.");
}

typedef enum { REMOVE_IPC_WAITING, REMOVE_IPC_UNKNOWN, REMOVE_IPC_NO, REMOVE_IPC_YES } RemoveIpc;

static int on_logind_reply(sd_bus_message *reply, void *context, sd_bus_error *unused)
{
    RemoveIpc *setting = context;
    int is_set = 0;
    if (sd_bus_message_is_method_error(reply, SD_BUS_ERROR_SERVICE_UNKNOWN))
        *setting = REMOVE_IPC_NO; /* there is no logind */
    else if (sd_bus_message_read(reply, "v", "b", &is_set) <= 0)
        *setting = REMOVE_IPC_UNKNOWN;
    else
        *setting = is_set ? REMOVE_IPC_YES : REMOVE_IPC_NO;
    return 1;
}

/* Asks for the setting in force, which may not be that of the files yet. A synchronous call would
 * wait over a minute for a bus that hangs. */
static RemoveIpc ask_logind(void)
{
    RemoveIpc setting = REMOVE_IPC_WAITING;
    __attribute__((cleanup(sd_bus_close_unrefp))) sd_bus *bus = NULL;
    if (sd_bus_open_system(&bus) < 0 ||
        sd_bus_call_method_async(bus, NULL, "org.freedesktop.login1", "/org/freedesktop/login1",
                                 "org.freedesktop.DBus.Properties", "Get", on_logind_reply,
                                 &setting, "ss", "org.freedesktop.login1.Manager", "RemoveIPC") < 0)
        return REMOVE_IPC_UNKNOWN;
    Instant deadline = g_get_monotonic_time() + LOGIND_TIMEOUT;
    while (setting == REMOVE_IPC_WAITING) {
        int progress = sd_bus_process(bus, NULL);
        Duration left = deadline - g_get_monotonic_time();
        if (progress < 0 || (progress == 0 && (left <= 0 || sd_bus_wait(bus, left) < 0)))
            return REMOVE_IPC_UNKNOWN;
    }
    return setting;
}

static void check_logind(GPtrArray *checks)
{
    if (sd_booted() <= 0)
        return;
    RemoveIpc setting = ask_logind();
    if (setting == REMOVE_IPC_NO)
        health_check_add(checks, "logout", HEALTH_OK, NULL,
                         "A logout leaves the shared memory of the user's jobs alone.");
    else if (setting == REMOVE_IPC_YES)
        health_check_add(
            checks, "logout", HEALTH_FAULT,
            "Set RemoveIPC=no, as Fatia's file in logind.conf.d does; 'systemd-analyze "
            "cat-config systemd/logind.conf' shows whether another file overrides it. "
            "Then run 'systemctl kill -s HUP systemd-logind'.",
            "When a user logs out, logind removes the shared memory of their jobs. That "
            "kills programs such as PyTorch's data loaders.");
    else
        health_check_add(
            checks, "logout", HEALTH_PARTLY,
            "Try again, and see 'systemctl status systemd-logind dbus'.",
            "logind did not say whether a logout removes the shared memory of the user's "
            "jobs (RemoveIPC).");
}

static bool is_installed(const char *program)
{
    g_autofree char *path = g_find_program_in_path(program);
    return path != NULL;
}

static void check_containers(GPtrArray *checks)
{
    if (is_installed("docker") || g_file_test("/run/docker.sock", G_FILE_TEST_EXISTS))
        health_check_add(
            checks, "docker", HEALTH_PARTLY, USE_APPTAINER,
            "Docker's daemon starts containers outside the job, also when it is rootless. "
            "They are not limited, measured or stopped with the job.");
    if (is_installed("podman"))
        health_check_add(
            checks, "podman", HEALTH_PARTLY, USE_APPTAINER,
            "Podman moves containers out of the job when it reaches the user's systemd "
            "session. They are then not limited, measured or stopped with the job.");
    if (is_installed("apptainer"))
        health_check_add(checks, "apptainer", HEALTH_OK, NULL,
                         "Apptainer's containers stay inside their job, and can use its TMPDIR.");
}

void doctor_check_system(const KernelFeatures *features, GPtrArray *checks)
{
    check_limits(features, checks);
    check_logind(checks);
    check_containers(checks);
}
