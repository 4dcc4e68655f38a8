/* space.c - the three reserves of the store.
 *
 *   fatia.db           is longer than its pages, so that a checkpoint can add some
 *   fatia.db-wal       keeps a fixed length, and SQLite writes it from the start again and again
 *   fatia.db-reserve   is deleted when the daemon starts on a full disk, to free space for the log
 *
 * A copy-on-write filesystem needs new blocks even to overwrite, so there the first two may fail.
 */
#include "store/space.h"

#include "base/error.h"
#include "base/log.h"
#include "base/size.h"
#include "base/text.h"
#include "os/fd.h"
#include "store/integrity.h"
#include "store/sql.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#define START_RESERVE "-reserve"

/* The store's reserve. The log's is twice as much, and the one for the start is half. */
#define MAX_RESERVE_BYTES (8 * MIB)

/* An older store is rewritten at the start, if that takes a few seconds or frees much. */
#define MAX_QUICK_REWRITE_BYTES (256 * MIB)

enum {
    PAGE_BYTES = 4096,
    PAGE_COUNT_AT = 28,      /* in the header of the file */
    PARTS_OF_DISK = 16,      /* on a small disk, the reserve is one of so many parts */
    UNUSED_PAGES_KEPT = 256, /* the next jobs will need them */
    AUTO_VACUUM_INCREMENTAL = 2,
};

/* These are SQLite's methods for the store's file, with xTruncate replaced. They can be static,
 * since a process writes to only one store. */
static sqlite3_io_methods methods;
static int (*truncate_exactly)(sqlite3_file *file, sqlite3_int64 size);
static int64_t reserve_bytes;

static bool is_remote(uint32_t type)
{
    enum { CIFS = 0xff534d42U, SMB2 = 0xfe534d42U, CEPH = 0x00c36400, LUSTRE = 0x0bd00bd0 };
    return type == NFS_SUPER_MAGIC || type == CIFS || type == SMB2 || type == CEPH ||
           type == LUSTRE;
}

static DiskSpace measure(const char *path)
{
    struct statfs disk;
    if (statfs(path, &disk) < 0)
        return (DiskSpace){0};
    bool has_inodes = disk.f_files == 0 || disk.f_ffree > 0;
    return (DiskSpace){.size = (int64_t)disk.f_blocks * disk.f_frsize,
                       .free = has_inodes ? (int64_t)disk.f_bavail * disk.f_frsize : 0,
                       .is_remote = is_remote(disk.f_type)};
}

static int64_t reserve_for(DiskSpace disk)
{
    int64_t part = disk.size / PARTS_OF_DISK / PAGE_BYTES * PAGE_BYTES;
    return part > 0 ? MIN(part, MAX_RESERVE_BYTES) : MAX_RESERVE_BYTES;
}

static bool has_space(DiskSpace disk, int64_t bytes)
{
    return disk.size == 0 || disk.free - bytes >= reserve_for(disk);
}

static const char *path_of(const Store *store)
{
    return sqlite3_db_filename(store->db, "main");
}

DiskSpace store_disk_space(const Store *store)
{
    return measure(path_of(store));
}

bool store_has_space(const Store *store, int64_t bytes)
{
    return has_space(store_disk_space(store), bytes);
}

bool store_check_space(const Store *store, int64_t bytes, GError **error)
{
    return store_has_space(store, bytes) ||
           fail(error, ERROR_FAILED,
                "fatiad's state disk is full, so it accepts no more jobs; tell an admin, and try "
                "again when it has free space");
}

const char *store_write_fault(const Store *store)
{
    return store->write_fault;
}

/* Runs a pragma. Returns its value, 0 if it has none, or -1 on failure. */
G_GNUC_PRINTF(2, 3)
static int64_t pragma(const Store *store, const char *format, ...)
{
    g_autofree char *text = FORMAT_ARGUMENTS(format);
    g_autofree char *sql = g_strconcat("PRAGMA ", text, NULL);
    sqlite3_stmt *query = NULL;
    int64_t number = 0;
    sqlite3_prepare_v2(store->db, sql, -1, &query, NULL);
    while (query && sqlite3_step(query) == SQLITE_ROW)
        number = sqlite3_column_int64(query, 0);
    return query && sqlite3_finalize(query) == SQLITE_OK ? number : -1;
}

/* Lengthens a file through SQLite's descriptor, since closing another would drop its locks. */
static void grow(sqlite3_file *file, sqlite3_int64 size)
{
    if (!file || !file->pMethods)
        return;
    /* Without a chunk size, SQLite ignores the hint. */
    file->pMethods->xFileControl(file, SQLITE_FCNTL_CHUNK_SIZE, &(int){PAGE_BYTES});
    file->pMethods->xFileControl(file, SQLITE_FCNTL_SIZE_HINT, &size);
    file->pMethods->xFileControl(file, SQLITE_FCNTL_CHUNK_SIZE, &(int){0});
}

/* SQLite cuts the file after each checkpoint. The size that it asks for may include the reserve
 * that it found when it opened the file, so the pages in use are read from the header. */
static int truncate_with_reserve(sqlite3_file *file, sqlite3_int64 size)
{
    sqlite3_int64 present = 0;
    uint32_t pages = 0;
    int result = methods.xFileSize(file, &present);
    if (result == SQLITE_OK)
        result = methods.xRead(file, &pages, sizeof pages, PAGE_COUNT_AT);
    if (result != SQLITE_OK)
        return result;
    size = MAX(size, (int64_t)GUINT32_FROM_BE(pages) * PAGE_BYTES + reserve_bytes);
    if (present > size)
        return truncate_exactly(file, size);
    grow(file, size);
    return SQLITE_OK;
}

static sqlite3_file *file_of(const Store *store, int which)
{
    sqlite3_file *file = NULL;
    sqlite3_file_control(store->db, "main", which, &file);
    return file;
}

void reserve_release_for_start(const char *path)
{
    g_autofree char *name = g_strconcat(path, START_RESERVE, NULL);
    if (!has_space(measure(path), 0))
        unlink(name);
}

void store_refill_reserve(Store *store)
{
    if (integrity_is_damaged())
        return;
    DiskSpace disk = store_disk_space(store);
    sqlite3_file *log = file_of(store, SQLITE_FCNTL_JOURNAL_POINTER);
    grow(log, MIN(2 * reserve_bytes, disk.free)); /* some, if there is no space for all */
    grow(log, 2 * reserve_bytes);
    grow(file_of(store, SQLITE_FCNTL_FILE_POINTER),
         pragma(store, "page_count") * PAGE_BYTES + reserve_bytes);

    g_autofree char *name = g_strconcat(path_of(store), START_RESERVE, NULL);
    if (access(name, F_OK) == 0 || !store_has_space(store, reserve_bytes))
        return;
    auto_fd file = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (posix_fallocate(file, 0, reserve_bytes / 2) != 0)
        unlink(name);
}

/* A store of format 5 or earlier cannot shrink until it has been rewritten once. */
static void make_shrinkable(Store *store)
{
    if (pragma(store, "auto_vacuum") == AUTO_VACUUM_INCREMENTAL)
        return;
    int64_t unused = pragma(store, "freelist_count") * PAGE_BYTES;
    int64_t used = pragma(store, "page_count") * PAGE_BYTES - unused;
    if (used > MAX_QUICK_REWRITE_BYTES && unused < used / 4)
        return;
    if (!store_has_space(store, 2 * used))
        log_line("warning: the store cannot shrink until fatiad starts with %" PRId64 " MiB free",
                 (2 * used + reserve_bytes) / MIB + 1);
    else if (sqlite3_exec(store->db, "PRAGMA auto_vacuum = INCREMENTAL; VACUUM", NULL, NULL,
                          NULL) != SQLITE_OK &&
             !integrity_notice(store->db))
        log_line("warning: the store cannot shrink until a later start: %s",
                 sqlite3_errmsg(store->db));
    else if (!integrity_is_damaged())
        sqlite3_wal_checkpoint(store->db, NULL);
}

void reserve_set_up(Store *store)
{
    reserve_bytes = reserve_for(store_disk_space(store));
    sqlite3_file *file = file_of(store, SQLITE_FCNTL_FILE_POINTER);
    methods = *file->pMethods;
    truncate_exactly = methods.xTruncate;
    methods.xTruncate = truncate_with_reserve;
    file->pMethods = &methods;

    pragma(store, "journal_size_limit = %" PRId64, 2 * reserve_bytes);
    sqlite3_wal_autocheckpoint(store->db, (int)(reserve_bytes / 2 / PAGE_BYTES));
    make_shrinkable(store);
    store_refill_reserve(store);
}

bool store_shrink(Store *store)
{
    int64_t unused = pragma(store, "freelist_count");
    if (unused <= UNUSED_PAGES_KEPT || integrity_is_damaged() || store_write_fault(store))
        return false;
    /* Each page that is moved goes through the log, so a step must fit the log's reserve. */
    pragma(store, "incremental_vacuum(%" PRId64 ")", reserve_bytes / 2 / PAGE_BYTES + 1);
    sqlite3_wal_checkpoint(store->db, NULL);
    int64_t left = pragma(store, "freelist_count");
    return left < unused && left > UNUSED_PAGES_KEPT;
}
