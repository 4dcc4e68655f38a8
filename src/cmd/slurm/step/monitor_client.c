#include "cmd/slurm/step/monitor_client.h"

#include "base/error.h"
#include "client/client.h"
#include "os/environment.h"
#include "os/fd.h"
#include "protocol/packet.h"
#include "protocol/socket.h"
#include "protocol/spool.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

enum { RELEASE_TIMEOUT_MS = 5000 }; /* the job's last processes may be slow to die */

/* Connects without asking the daemon, so that a job's srun works while the daemon restarts. */
static int connect_to_monitor(int64_t id)
{
    g_autofree char *path = client_spool_path();
    g_autoptr(GDir) spool = g_dir_open(path, 0, NULL);
    RunName latest = {id};
    for (const char *name; spool && (name = g_dir_read_name(spool));) {
        RunName run;
        if (spool_parse_name(name, &run) && run.id == id)
            latest.attempt = MAX(latest.attempt, run.attempt);
    }
    g_autofree char *folder = spool_folder_name(latest);
    g_autofree char *socket = g_build_filename(path, folder, SPOOL_SRUN, NULL);
    return socket_connect(AT_FDCWD, socket, SOCK_SEQPACKET);
}

static bool find_running(const char *text, int64_t *id, GError **error)
{
    g_autoptr(JobList) list = client_list(
        &(JobFilter){.ids = (char *[]){(char *)text, NULL}, .states = ALL_STATES}, error);
    if (!list)
        return false;
    if (list->jobs->len == 0)
        return fail(error, ERROR_NO_SUCH_JOB, "Invalid job id specified");
    const Job *job = &((const JobRow *)list->jobs->pdata[0])->job;
    *id = job->id;
    return job_is_running(job) ||
           fail(error, ERROR_JOB_STATE,
                job_has_ended(job) ? "Job/step already completing or completed"
                                   : "Job is pending execution");
}

/* The socket lets in whoever has the owner's uid. The monitor would refuse the step of someone who
 * has been given that uid since, but could not say why. */
static bool check_owner(const MonitorConnection *monitor, GError **error)
{
    const char *owner = monitor_variable(monitor, "SLURM_JOB_USER");
    g_autofree char *user = owner && geteuid() != 0 ? user_name(geteuid()) : NULL;
    g_autofree char *nameless = g_strdup_printf("%u", geteuid());
    return !user || g_str_equal(user, owner) || g_str_equal(user, nameless) ||
           fail(error, ERROR_DENIED, "Access/permission denied");
}

MonitorConnection *monitor_connect(const char *job, GError **error)
{
    g_autoptr(MonitorConnection) monitor = g_new(MonitorConnection, 1);
    *monitor = (MonitorConnection){.fd = -1};
    if (g_ascii_string_to_signed(job, 10, 1, INT64_MAX, &monitor->id, NULL))
        monitor->fd = connect_to_monitor(monitor->id);
    if (monitor->fd < 0 && !find_running(job, &monitor->id, error))
        return NULL;
    if (monitor->fd < 0 && (monitor->fd = connect_to_monitor(monitor->id)) < 0 && errno == EACCES)
        return fail_null(error, ERROR_DENIED, "Access/permission denied");
    g_auto(Packet) packet = packet_receive(monitor->fd);
    if (!packet.message)
        fail(error, ERROR_JOB_ENDED, "Job/step already completing or completed");
    else if (message_read(packet.message, hello_fields, &monitor->hello, error) &&
             check_owner(monitor, error))
        return g_steal_pointer(&monitor);
    return NULL;
}

void monitor_disconnect(MonitorConnection *monitor)
{
    fd_close(&monitor->fd);
    record_clear(hello_fields, &monitor->hello);
    g_free(monitor);
}

const char *monitor_variable(const MonitorConnection *monitor, const char *name)
{
    return g_environ_getenv(monitor->hello.variables, name);
}

int64_t monitor_variable_number(const MonitorConnection *monitor, const char *name)
{
    return environment_number(monitor->hello.variables, name);
}

void monitor_release(const MonitorConnection *monitor, int status, bool is_cancelled)
{
    Release release = {WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                       WIFSIGNALED(status) ? WTERMSIG(status) : 0, is_cancelled};
    packet_send(monitor->fd, message_of(MESSAGE_RELEASE, release_fields, &release), NULL, 0);
    poll(&(struct pollfd){monitor->fd, POLLRDHUP}, 1, RELEASE_TIMEOUT_MS);
}
