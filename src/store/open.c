/* open.c - creating a store, and checking and upgrading it before it is written to. */
#include "base/error.h"
#include "store/backup.h"
#include "store/integrity.h"
#include "store/migrations.h"
#include "store/space.h"
#include "store/sql.h"

#include <stdio.h>
#include <unistd.h>

static Store *create_empty(const char *path, GError **error)
{
    g_autoptr(Store) store = sql_create();
    if (!sql_connect(store, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error))
        return NULL;
    sqlite3_exec(store->db, "PRAGMA auto_vacuum = INCREMENTAL", NULL, NULL, NULL);
    store->is_open = migrations_apply(store->db, 0, error);
    return store->is_open ? g_steal_pointer(&store) : NULL;
}

/* The file is made under another name, so that an empty store is always a damaged one. */
static bool create_file(const char *path, GError **error)
{
    g_autofree char *draft = g_strconcat(path, "-new", NULL);
    unlink(draft);
    g_autoptr(Store) store = create_empty(draft, error);
    if (!store)
        return false;
    /* Unlike store_close, this empties the log into the file even if the disk is nearly full. */
    sqlite3_close(g_steal_pointer(&store->db));
    return rename(draft, path) == 0 || fail_errno(error, "cannot create it");
}

static bool open_to_write(Store *store, const char *path, GError **error)
{
    bool exists = true;
    int format = 0;
    reserve_release_for_start(path);
    if (!integrity_check_files(path, &exists, error) || (!exists && !create_file(path, error)) ||
        !sql_connect(store, path, SQLITE_OPEN_READWRITE, error) ||
        !migrations_read_format(store->db, &format, error) ||
        !integrity_check_pages(store->db, error) || !migrations_apply(store->db, format, error) ||
        !sql_prepare_all(store, error) || !sql_read_counters(store, error))
        return false;
    backup_tidy(store, path);
    reserve_set_up(store);
    return store_check(store, error);
}

Store *store_open(const char *path, GError **error)
{
    g_autoptr(Store) store = sql_create();
    store->is_open = open_to_write(store, path, error);
    if (store->is_open)
        return g_steal_pointer(&store);
    g_prefix_error(error, "cannot open %s: ", path);
    return NULL;
}

Store *store_open_in_memory(GError **error)
{
    return create_empty(":memory:", error);
}
