/* doctor.c - what works on this machine, what does not, and how to fix it. */
#include "daemon/auth/directory.h"
#include "daemon/handlers/handler.h"
#include "daemon/policy/harm.h"
#include "daemon/web_supervisor.h"
#include "store/space.h"
#include "text/alert_text.h"

#include <inttypes.h>

static void check_disk(const Daemon *daemon, GPtrArray *checks)
{
    DiskSpace disk = store_disk_space(daemon->store);
    const char *fault = store_write_fault(daemon->store);
    g_autoptr(StringPool) strings = string_pool_create();
    if (!store_has_space(daemon->store, 0))
        health_check_add(checks, "disk", HEALTH_FAULT,
                         "Cancel any job that is filling it, and free some space. Fatia then "
                         "continues by itself.",
                         "The disk of %s is full. %s", daemon->state_dir,
                         daemon->mirror ? DISK_FAULT_ON_CLUSTER : DISK_FAULT_ON_SERVER);
    else if (fault)
        health_check_add(checks, "disk", HEALTH_FAULT,
                         "Check that the disk works, that no quota is reached, and that no other "
                         "program has locked the store.",
                         "The last write failed: %s.", fault);
    else if (disk.is_remote)
        health_check_add(checks, "disk", HEALTH_PARTLY,
                         "Stop fatiad when no job runs, and move the folder to a local disk.",
                         "%s is on NFS or another network filesystem. The store can be damaged "
                         "there, and every command waits while the file server does not answer.",
                         daemon->state_dir);
    else
        health_check_add(checks, "disk", HEALTH_OK, NULL, "The disk of %s has %s free.",
                         daemon->state_dir, pool_size(strings, (double)disk.free));
}

static void check_channel(const Daemon *daemon, GPtrArray *checks, AlertChannel channel,
                          const char *name)
{
    const char *fault = outbox_fault(daemon->outbox, channel);
    g_autofree char *refusal = outbox_refusal(daemon->outbox, channel);
    int64_t waiting = store_count_deliveries(daemon->store, channel);
    g_autofree char *fix = g_strdup_printf(
        "Check the server, and 'alerts.%s' in the policy; then run 'fatia alerts test'.", name);
    if (fault && waiting)
        health_check_add(checks, name, HEALTH_FAULT, fix,
                         "Sending fails, with %" PRId64 " waiting, and is being retried: %s.",
                         waiting, fault);
    else if (refusal) /* One mistyped address is not the site's fault. */
        health_check_add(checks, name, channel == ALERT_CHANNEL_MAIL ? HEALTH_PARTLY : HEALTH_FAULT,
                         fix,
                         "The last alert was refused and dropped, with %" PRId64 " waiting: %s.",
                         waiting, refusal);
    else
        health_check_add(checks, name, HEALTH_OK, NULL,
                         "Alerts are sent, with %" PRId64 " waiting; try 'fatia alerts test'.",
                         waiting);
}

/* Reports each FATIA_TEST_ variable that is set and that changes what the daemon does. */
static void check_test_hooks(GPtrArray *checks)
{
    static const struct {
        const char *variable, *effect;
    } hooks[] = {
        {"FATIA_TEST_CLOCK", "a file can move the time of fatiad and its jobs"},
        {"FATIA_TEST_CLOCK_BEHIND", "the test clock starts in the past"},
        {"FATIA_TEST_DEVICES",
         "another folder is used for /dev, and the real GPUs are not guarded"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++)
        if (g_getenv(hooks[i].variable))
            health_check_add(checks, "testing", HEALTH_PARTLY,
                             "Unless this is a test, remove the variable from the environment of "
                             "fatiad, and restart it.",
                             "%s is set, so %s.", hooks[i].variable, hooks[i].effect);
}

static void check_dashboard(const Daemon *daemon, GPtrArray *checks)
{
    g_autoptr(GError) error = NULL;
    const char *url = web_supervisor_url(daemon->web_supervisor, &error);
    if (url)
        health_check_add(checks, "web", HEALTH_OK, NULL,
                         "The dashboard is at %s; 'fatia login' gives a link.", url);
    else if (daemon->policy->web.enabled)
        health_check_add(checks, "web", HEALTH_FAULT,
                         "Fix the cause; fatiad tries again every 30 s, and at a reload.", "T%s.",
                         error->message + 1);
    else
        health_check_add(checks, "web", HEALTH_OFF, "Add 'web: {}' to the policy.",
                         "There is no dashboard.");
}

bool handle_doctor(Context *ctx, GError **error)
{
    const Daemon *daemon = ctx->daemon;
    g_autoptr(GPtrArray) checks = health_checks_create();
    mirror_check_health(daemon->mirror, checks);
    if (daemon->local)
        doctor_check_server(daemon, checks);
    if (ctx->is_admin && !policy_harm_check(ctx->daemon, checks, error))
        return false;
    directory_check_health(daemon->directory, checks);
    check_dashboard(daemon, checks);
    check_disk(daemon, checks);
    if (daemon->policy->alerts.mail.url)
        check_channel(daemon, checks, ALERT_CHANNEL_MAIL, "mail");
    else
        health_check_add(checks, "mail", HEALTH_OFF, "Add 'alerts.mail' to the policy.",
                         "No email is sent, so users see alerts only in 'fatia alerts'.");
    if (daemon->policy->alerts.webhook.url)
        check_channel(daemon, checks, ALERT_CHANNEL_WEBHOOK, "webhook");
    check_test_hooks(checks);

    static const char *const states[] = {"ok", "partly", "off", "fault"};
    json_t *list = context_add_list(ctx, "checks");
    FOR_EACH(const HealthCheck, check, checks)
        json_array_append_new(list, JSON_OF({"name", json_string(check->name)},
                                            {"state", json_string(states[check->health])},
                                            {"finding", json_of_text(check->text)},
                                            {"fix", json_of_text(check->fix)}));
    return true;
}
