/* drain.c - taking a node or a partition out of service, and putting it back. */
#include "base/error.h"
#include "base/log.h"
#include "daemon/handlers/messages.h"
#include "engine/local/drains.h"
#include "os/clock.h"

#include <string.h>

enum { MAX_REASON_LENGTH = 1024 };

static bool check_drain(const Daemon *daemon, const Caller *caller, const Drain *drain,
                        GError **error)
{
    if (!caller_is_admin(daemon, caller))
        return fail(error, ERROR_DENIED,
                    "only root and the policy's admins may change a node or a partition");
    if (!drain->name || (drain->reason && strlen(drain->reason) > MAX_REASON_LENGTH))
        return fail(error, ERROR_USAGE, "give a name, and a reason of at most %d bytes",
                    MAX_REASON_LENGTH);
    return drain->kind == DRAIN_NODE || drain->kind == DRAIN_PARTITION ||
           fail(error, ERROR_USAGE, "only a node or a partition can be drained");
}

Message *handle_drain(Daemon *daemon, const Caller *caller, Cursor body, GError **error)
{
    g_autoptr(Drain) drain = g_new0(Drain, 1);
    if (!record_read(&body, drain_fields, drain, error) ||
        !check_drain(daemon, caller, drain, error))
        return NULL;
    record_set_text(&drain->user, caller->name);
    drain->since = clock_now();
    if (!local_drain(daemon->local, drain, error))
        return NULL;
    g_autofree char *subject =
        g_strconcat(drain->kind == DRAIN_PARTITION ? "partition " : "node ", drain->name, NULL);
    AuditEntry entry = {.time = drain->since,
                        .actor = caller->name,
                        .action = drain->reason ? "admin drain" : "admin resume",
                        .subject = subject,
                        .detail = drain->reason ? "no job starts" : "jobs start again",
                        .reason = drain->reason};
    store_add_audit(daemon->store, &entry);
    if (drain->reason)
        log_line("%s took %s out of service: %s", caller->name, drain->name, drain->reason);
    else
        log_line("%s put %s back in service", caller->name, drain->name);
    return message_create(MESSAGE_DONE);
}
