#include "daemon/reload.h"

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "daemon/forecast/seer.h"
#include "daemon/policy_audit.h"
#include "daemon/report.h"
#include "daemon/watch/watch.h"
#include "daemon/web/keeper.h"

#include <stdio.h>
#include <unistd.h>

Policy *daemon_read_policy(Daemon *daemon, char **problems, char **checksum, GError **error)
{
    const char *path = daemon->policy_path;
    g_autoptr(GString) text = NULL;
    if (daemon->policy_is_required || access(path, F_OK) == 0 || errno != ENOENT) {
        text = file_read(path, LARGEST_POLICY, error);
        if (!text)
            return NULL;
    }

    g_autoptr(GPtrArray) found = NULL;
    g_autoptr(Policy) policy = policy_read(
        &(PolicySource){path, text, &daemon->machine, !daemon->pretend_hardware}, &found);
    g_autofree char *description = policy_describe_problems(path, found);
    if (*description)
        fprintf(stderr, "%s\n", description);
    if (problems)
        *problems = g_steal_pointer(&description);

    if (!policy) {
        fail(error, ERROR_FAILED, "%s has errors", path);
        return NULL;
    }
    daemon->policy_is_required = text != NULL; /* a file that vanishes must not lift every cap */
    *checksum = text
                    ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, (gssize)text->len)
                    : NULL;
    return g_steal_pointer(&policy);
}

bool daemon_reload(Daemon *daemon, const char *actor, char **problems, GError **error)
{
    GError *failure = NULL;
    g_autofree char *checksum = NULL;
    g_autoptr(Policy) policy = daemon_read_policy(daemon, problems, &checksum, &failure);
    if (policy && engine_set_policy(daemon->engine, policy, &failure)) {
        policy_destroy(daemon->policy);
        daemon->policy = g_steal_pointer(&policy);
        record_set_text(&daemon->policy_checksum, checksum);
        seer_reconsider(daemon->seer, false);
        watch_reconsider(daemon->watch);
        keeper_reconsider(daemon->keeper);
        policy_audit(daemon, actor);
        log_line("reloaded %s", daemon->policy_path);
        return true;
    }
    fail(error, ERROR_FAILED, "%s; the old policy stays in force", failure->message);
    g_error_free(failure);
    return false;
}

Message *handle_reload(Daemon *daemon, const Caller *caller, Unread body, GError **error)
{
    if (!caller_is_admin(daemon, caller)) {
        fail(error, ERROR_DENIED, "only root and the policy's admins may reload it");
        return NULL;
    }
    g_autofree char *problems = NULL;
    g_autoptr(GError) failure = NULL;
    if (!daemon_reload(daemon, caller->name, &problems, &failure))
        log_line("%s", failure->message);
    return report_reply(
        json_pack("{so sb so so}", "file",
                  json_of_text(daemon->policy_is_required ? daemon->policy_path : NULL), "reloaded",
                  !failure, "error", json_of_text(failure ? failure->message : NULL), "problems",
                  json_of_text(problems && *problems ? problems : NULL)));
}
