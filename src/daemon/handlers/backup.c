#include "daemon/handlers/backup.h"

#include "base/error.h"
#include "daemon/handlers/json.h"
#include "engine/thread.h"
#include "os/clock.h"
#include "os/fd.h"
#include "protocol/requests.h"
#include "store/backup.h"

#include <string.h>

typedef struct {
    AsyncReply pending;
    uv_work_t work;
    const char *store_path;
    Instant time;
    json_t *report;
    int file;
    GError *failure;
    bool is_done;
    int is_abandoned; /* atomic */
} Backup;

static bool is_under_way;

static void backup_clear(void *item)
{
    Backup *backup = item;
    json_decref(backup->report);
    g_clear_error(&backup->failure);
    fd_close(&backup->file);
}

static void on_work(uv_work_t *work)
{
    Backup *backup = work->data;
    backup->file =
        store_back_up(backup->store_path, backup->time, &backup->is_abandoned, &backup->failure);
}

static void on_worked(uv_work_t *work, int status)
{
    Backup *backup = work->data;
    backup->is_done = true;
    is_under_way = false;
    g_rc_box_release_full(backup, backup_clear);
}

static Message *collect(AsyncReply *pending)
{
    Backup *backup = (Backup *)pending;
    if (!backup->is_done)
        return NULL;
    if (backup->failure)
        return message_create_error(backup->failure);
    pending->file = &backup->file;
    return json_reply(json_incref(backup->report));
}

static void release(AsyncReply *pending)
{
    Backup *backup = (Backup *)pending;
    g_atomic_int_set(&backup->is_abandoned, true);
    g_rc_box_release_full(backup, backup_clear);
}

static bool admit(Daemon *daemon, const Caller *caller, Cursor body, GError **error)
{
    g_auto(CommandRequest) command = {0};
    if (!caller_is_admin(daemon, caller))
        return fail(error, ERROR_DENIED, "only an admin may back up the store");
    if (!record_read(&body, command_request_fields, &command, error))
        return false;
    if (!command.args || !*command.args || strlen(*command.args) >= PATH_MAX)
        return fail(error, ERROR_USAGE, "name the file, in under %d bytes", PATH_MAX);
    if (is_under_way)
        return fail(error, ERROR_FAILED, "another backup is being made; try again after it");

    g_autofree char *detail = g_strdup_printf("a copy, for %s", *command.args);
    store_add_audit(daemon->store, &(AuditEntry){0, clock_now(), caller->name, "admin backup",
                                                 "store", detail, .concerns = caller->name});
    return store_commit(daemon->store, error);
}

AsyncReply *backup_start(Daemon *daemon, const Caller *caller, Cursor body)
{
    engine_commit(daemon->engine, NULL); /* its writes are for it to commit */
    Backup *backup = g_rc_box_new(Backup);
    *backup =
        (Backup){{collect, release}, .work.data = backup,       .store_path = daemon->store_path,
                 clock_now(),        json_reply_create(daemon), .file = -1};
    json_object_set_new(backup->report, "store", json_of_text(daemon->store_path));
    backup->is_done = !admit(daemon, caller, body, &backup->failure);
    if (!backup->is_done) {
        is_under_way = true;
        thread_start_work(daemon->loop, &((Backup *)g_rc_box_acquire(backup))->work, on_work,
                          on_worked);
    }
    return &backup->pending;
}
