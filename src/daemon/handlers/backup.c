/* backup.c - copies of the store for admins.
 *
 * A thread makes the copy, and the reply lends it as a descriptor. So the daemon opens no path that
 * a client names, and a slow client keeps nothing waiting. */
#include "store/backup.h"
#include "daemon/handlers/handler.h"
#include "os/fd.h"
#include "os/task.h"

typedef struct {
    AsyncReply pending;
    Task *task;
    const char *store_path;
    Instant time;
    int file;
} Backup;

static bool is_under_way;

static void backup_clear(void *item)
{
    Backup *backup = item;
    g_clear_pointer(&backup->pending.reply, g_byte_array_unref);
    fd_close(&backup->file);
}

static void make_copy(void *data, const atomic_bool *is_cancelled)
{
    Backup *backup = data;
    g_autoptr(GError) error = NULL;
    backup->file = store_back_up(backup->store_path, backup->time, is_cancelled, &error);
    if (error)
        async_reply_fail(&backup->pending, error);
    else
        backup->pending.file = &backup->file;
}

static void on_copy_made(void *data)
{
    Backup *backup = data;
    backup->pending.is_done = true;
    is_under_way = false;
    g_rc_box_release_full(backup, backup_clear);
}

static void release(AsyncReply *pending)
{
    Backup *backup = (Backup *)pending;
    if (!pending->is_done)
        task_cancel(backup->task);
    g_rc_box_release_full(backup, backup_clear);
}

static AsyncReply *start_copy(const Context *ctx)
{
    Backup *backup = g_rc_box_new(Backup);
    *backup = (Backup){.pending = {release, .reply = context_reply(ctx)},
                       .store_path = ctx->daemon->store_path,
                       .time = ctx->now,
                       .file = -1};
    is_under_way = true;
    backup->task = task_start(make_copy, on_copy_made, g_rc_box_acquire(backup));
    return &backup->pending;
}

/* The backup is in the audit trail before the copy begins. */
bool handle_backup(Context *ctx, GError **error)
{
    if (is_under_way)
        return fail(error, ERROR_FAILED, "another backup is being made; try again after it");
    audit_record(ctx, (AuditEntry){.subject = "store", .concerns = (char *)ctx->caller_name},
                 "a copy, for %s", ctx->command->args[0]);
    json_object_set_new(ctx->report, "store", json_of_text(ctx->daemon->store_path));
    ctx->after_commit = start_copy;
    return true;
}
