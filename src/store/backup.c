#include "store/backup.h"

#include "base/error.h"
#include "base/size.h"
#include "store/integrity.h"
#include "store/mirror.h"
#include "store/sql.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define COPY "-copy"
#define NOTE_MADE "backup_made"
#define NOTE_FIRST_ID "first_id"

enum {
    SKIPPED_IDS = 100000, /* for the jobs since the copy, whose logs are named after their ids */
    STEPS_BETWEEN_CHECKS = 10000,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)

/* The copy must not fill the disk, since submissions would then be refused. */
static bool check_space(const char *path, GError **error)
{
    struct stat store;
    struct statvfs disk;
    if (stat(path, &store) < 0 || statvfs(path, &disk) < 0)
        return fail_errno(error, "cannot read the size of %s", path);
    int64_t needed = (store.st_size + store.st_size / 8) / MIB + 1;
    return (int64_t)(disk.f_bavail * disk.f_frsize) / MIB >= needed ||
           fail(error, ERROR_FAILED,
                "the copy is first made beside %s, and needs %" PRId64
                " MiB there; free some space",
                path, needed);
}

static int should_stop(void *is_cancelled)
{
    return *(const atomic_bool *)is_cancelled;
}

static bool run(sqlite3 *db, char *sql, GError **error)
{
    bool is_done = sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK;
    sqlite3_free(sql);
    return is_done || fail(error, ERROR_FAILED, "cannot copy the store: %s",
                           integrity_notice(db) ? STORE_IS_DAMAGED : sqlite3_errmsg(db));
}

/* VACUUM reads every table and index, so it meets any damage, and leaves out what was deleted. */
static bool copy(const char *path, const char *to, Instant now, const atomic_bool *is_cancelled,
                 GError **error)
{
    g_autoptr(Store) store = store_open_to_read(path, error);
    if (!store)
        return false;
    g_autofree char *is_mirror = store_note(store, NOTE_IS_MIRROR); /* then the ids are Slurm's */
    int64_t first_id =
        is_mirror ? 0 : MAX(store->next_id, store_note_number(store, NOTE_FIRST_ID)) + SKIPPED_IDS;
    sqlite3_progress_handler(store->db, STEPS_BETWEEN_CHECKS, should_stop, (void *)is_cancelled);
    if (!run(store->db, sqlite3_mprintf("VACUUM INTO %Q", to), error))
        return false;

    g_autoptr(sqlite3) db = NULL;
    sqlite3_open_v2(to, &db, SQLITE_OPEN_READWRITE, NULL);
    return run(db,
               sqlite3_mprintf("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                               "REPLACE INTO notes VALUES (%Q, %lld), (%Q, %lld)",
                               NOTE_MADE, (long long)now, NOTE_FIRST_ID, (long long)first_id),
               error);
}

static void remove_copy(const char *path)
{
    g_autofree char *name = g_strconcat(path, COPY, NULL);
    g_autofree char *journal = g_strconcat(name, "-journal", NULL);
    unlink(name);
    unlink(journal);
}

int store_back_up(const char *path, Instant now, const atomic_bool *is_cancelled, GError **error)
{
    g_autofree char *name = g_strconcat(path, COPY, NULL);
    int file = -1;
    if (check_space(path, error) && copy(path, name, now, is_cancelled, error) &&
        (file = open(name, O_RDONLY | O_CLOEXEC)) < 0)
        fail_errno(error, "cannot open %s", name);
    remove_copy(path);
    return file;
}

Instant store_claim_backup(Store *store)
{
    Instant made = store_note_number(store, NOTE_MADE);
    if (made)
        store_set_note(store, NOTE_MADE, NULL);
    return made;
}

void backup_tidy(Store *store, const char *path)
{
    remove_copy(path);
    store->next_id = MAX(store->next_id, store_note_number(store, NOTE_FIRST_ID));
}
