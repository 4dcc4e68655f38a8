/* backup.c - copies of the store for admins.
 *
 * A thread makes the copy, and the reply lends it as a descriptor. So the daemon opens no path that
 * a client names, and a slow client keeps nothing waiting. */
#include "store/backup.h"
#include "daemon/handlers/handler.h"
#include "engine/thread.h"
#include "os/fd.h"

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

static AsyncReply *start_copy(const Context *ctx)
{
    Daemon *daemon = ctx->daemon;
    Backup *backup = g_rc_box_new(Backup);
    *backup = (Backup){.pending = {collect, release},
                       .work.data = backup,
                       .store_path = daemon->store_path,
                       .time = ctx->now,
                       .report = json_incref(ctx->report),
                       .file = -1};
    is_under_way = true;
    thread_start_work(daemon->loop, &((Backup *)g_rc_box_acquire(backup))->work, on_work,
                      on_worked);
    return &backup->pending;
}

/* The backup is in the audit trail before the copy begins. */
bool handle_backup(Context *ctx, GError **error)
{
    if (is_under_way)
        return fail(error, ERROR_FAILED, "another backup is being made; try again after it");
    audit_record(ctx, (AuditEntry){.subject = "store", .concerns = (char *)ctx->caller},
                 "a copy, for %s", ctx->command->args[0]);
    json_object_set_new(ctx->report, "store", json_of_text(ctx->daemon->store_path));
    ctx->after_commit = start_copy;
    return true;
}
