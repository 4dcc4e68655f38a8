#include "store/integrity.h"

#include "base/error.h"
#include "base/log.h"
#include "base/size.h"
#include "os/fd.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_FULL_CHECK_BYTES (32 * MIB) /* about a tenth of a second */
#define LOG "-wal"
#define MARK "-damaged"
#define REMEDY "move its folder aside and restore it from a backup, as docs/faults.md describes"

/* From SQLite's file format. */
#define MAGIC "SQLite format 3"
enum { HEADER_SIZE = 100, WRITE_VERSION_AT = 18, VERSION_WITH_LOG = 2, MIN_PAGE = 512 };

static int is_damaged;

/* Returns the size of a file, or -1 if there is no such file. */
static int64_t size_of(const char *path, const char *suffix)
{
    g_autofree char *name = g_strconcat(path, suffix, NULL);
    struct stat file;
    return stat(name, &file) == 0 ? file.st_size : -1;
}

static bool refuse(const char *damage, GError **error)
{
    return fail(error, ERROR_FAILED, "it is damaged (%s), and is left as it is; " REMEDY, damage);
}

bool integrity_check_files(const char *path, bool *exists, GError **error)
{
    bool has_log = size_of(path, LOG) > 0;
    auto_fd file = open(path, O_RDWR | O_CLOEXEC);
    *exists = file >= 0 || errno != ENOENT;
    if (!*exists)
        return !has_log ||
               fail(error, ERROR_FAILED, "it is missing, but its log is there; " REMEDY);
    if (file < 0 && errno == EACCES)
        return fail(error, ERROR_FAILED,
                    "user %s may not read and write it; fix that with chown and chmod",
                    g_get_user_name());

    char header[HEADER_SIZE];
    ssize_t length = file < 0 ? -1 : read(file, header, sizeof header);
    if (length < 0)
        return fail(error, ERROR_FAILED, "%s; check its disk", g_strerror(errno));
    if (length < HEADER_SIZE || memcmp(header, MAGIC, sizeof MAGIC) != 0)
        return refuse(length ? "it is not a database" : "it is empty", error);
    if (!has_log && size_of(path, "") % MIN_PAGE)
        return refuse("it is cut short", error);
    return !has_log || header[WRITE_VERSION_AT] == VERSION_WITH_LOG ||
           fail(error, ERROR_FAILED,
                "the log beside it is another store's; move the files that end in -wal and -shm "
                "aside");
}

static char *mark_of(sqlite3 *db)
{
    return g_strconcat(sqlite3_db_filename(db, "main"), MARK, NULL);
}

bool integrity_check_pages(sqlite3 *db, GError **error)
{
    g_autofree char *mark = mark_of(db);
    if (size_of(sqlite3_db_filename(db, "main"), "") > MAX_FULL_CHECK_BYTES &&
        size_of(mark, "") < 0)
        return true;

    sqlite3_stmt *check = NULL;
    sqlite3_prepare_v2(db, "PRAGMA quick_check(1)", -1, &check, NULL);
    bool is_sound = sqlite3_step(check) == SQLITE_ROW || integrity_explain(db, error);
    if (is_sound && g_strcmp0((const char *)sqlite3_column_text(check, 0), "ok") != 0)
        is_sound = refuse("a page of it is malformed", error);
    sqlite3_finalize(check);
    sqlite3_db_release_memory(db);
    if (is_sound)
        unlink(mark);
    return is_sound;
}

static bool is_damage(sqlite3 *db)
{
    return sqlite3_errcode(db) == SQLITE_CORRUPT || sqlite3_errcode(db) == SQLITE_NOTADB;
}

bool integrity_explain(sqlite3 *db, GError **error)
{
    int code = sqlite3_errcode(db);
    if (code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_CANTOPEN)
        return fail(error, ERROR_FAILED, "%s; check that its disk works and has free space",
                    sqlite3_errmsg(db));
    if (code == SQLITE_ERROR || is_damage(db)) /* SQLITE_ERROR: a table or column is missing */
        return refuse(sqlite3_errmsg(db), error);
    return fail(error, ERROR_FAILED, "%s", sqlite3_errmsg(db));
}

bool integrity_notice(sqlite3 *db)
{
    if (!is_damage(db))
        return false;
    if (g_atomic_int_compare_and_exchange(&is_damaged, false, true)) {
        log_line("%s is damaged, and is no longer written to; stop fatiad, " REMEDY,
                 sqlite3_db_filename(db, "main"));
        g_autofree char *mark = mark_of(db);
        g_file_set_contents(mark, "", 0, NULL);
    }
    return true;
}

bool integrity_is_damaged(void)
{
    return g_atomic_int_get(&is_damaged);
}
