#include "daemon/handlers/doctor_state.h"

#include "alerts/rules.h"
#include "base/string_pool.h"
#include "store/space.h"

#include <inttypes.h>

void doctor_check_disk(const Daemon *daemon, GPtrArray *checks)
{
    DiskSpace disk = store_disk_space(daemon->store);
    const char *fault = store_write_fault(daemon->store);
    g_autoptr(StringPool) strings = string_pool_create();
    if (!store_has_room(daemon->store, 0))
        health_check_add(
            checks, "disk", HEALTH_FAULT,
            "Cancel any job that is filling it, and free some room. All then goes on by itself.",
            "The disk of %s is full. %s", daemon->state_dir, disk_fault_effect(daemon->policy));
    else if (fault)
        health_check_add(
            checks, "disk", HEALTH_FAULT,
            "See that the disk works, that no quota is reached, and that no other program "
            "has locked the store.",
            "The last write failed: %s.", fault);
    else if (disk.is_remote)
        health_check_add(
            checks, "disk", HEALTH_PARTLY,
            "Stop fatiad when no job runs, and move the folder to a local disk.",
            "%s is on NFS or another network filesystem. The store can be damaged there, "
            "and every command waits while the file server does not answer.",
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
    else if (refusal) /* one mistyped address is no fault of the site */
        health_check_add(checks, name, channel == ALERT_CHANNEL_MAIL ? HEALTH_PARTLY : HEALTH_FAULT,
                         fix,
                         "The last alert was refused and dropped, with %" PRId64 " waiting: %s.",
                         waiting, refusal);
    else
        health_check_add(
            checks, name, HEALTH_OK, NULL,
            "Alerts are sent, with %" PRId64 " waiting; 'fatia alerts test' tries one.", waiting);
}

void doctor_check_delivery(const Daemon *daemon, GPtrArray *checks)
{
    if (daemon->policy->alerts.mail.url)
        check_channel(daemon, checks, ALERT_CHANNEL_MAIL, "mail");
    else
        health_check_add(checks, "mail", HEALTH_OFF, "Add 'alerts.mail' to the policy.",
                         "Nothing is mailed, so people see alerts only in 'fatia alerts'.");
    if (daemon->policy->alerts.webhook.url)
        check_channel(daemon, checks, ALERT_CHANNEL_WEBHOOK, "webhook");
}

void doctor_check_test_hooks(GPtrArray *checks)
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
