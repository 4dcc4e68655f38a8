#include "daemon/pause.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"

#include <string.h>

enum { LONGEST_REASON = 1024 };

Message *handle_pause(Daemon *daemon, const Caller *caller, Unread body, GError **error)
{
    g_autoptr(Pause) pause = g_new0(Pause, 1);
    if (!record_read(&body, pause_fields, pause, error))
        return NULL;
    if (!caller_is_admin(daemon, caller)) {
        fail(error, ERROR_DENIED,
             "only root and the policy's admins may change a node or a partition");
        return NULL;
    }
    if (!pause->name || (pause->reason && strlen(pause->reason) > LONGEST_REASON)) {
        fail(error, ERROR_USAGE, "give a name, and a reason of at most %d bytes", LONGEST_REASON);
        return NULL;
    }
    g_free(pause->user);
    pause->user = g_strdup(caller->name);
    pause->since = clock_now();
    if (!engine_pause(daemon->engine, pause, error))
        return NULL;
    g_autofree char *subject =
        g_strconcat(pause->is_partition ? "partition " : "node ", pause->name, NULL);
    store_add_audit(daemon->store,
                    &(AuditEntry){0, pause->since, caller->name,
                                  pause->reason ? "admin drain" : "admin resume", subject,
                                  pause->reason ? "no job starts" : "jobs start again",
                                  pause->reason});
    if (pause->reason)
        log_line("%s took %s out of service: %s", caller->name, pause->name, pause->reason);
    else
        log_line("%s put %s back in service", caller->name, pause->name);
    return message_create(MESSAGE_DONE);
}
