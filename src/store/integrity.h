/* integrity.h - detecting a damaged store, so that nothing is written to it.
 *
 * A small store is read in full at each start. In a large one that would take too long, so damage
 * shows when a query or a backup meets it. From then on every write is refused, and a mark beside
 * the store has the next start read it all. */
#pragma once

#include <glib.h>
#include <sqlite3.h>
#include <stdbool.h>

/* Checks the files before SQLite opens them, since it would reuse an empty store, drop a log
 * without its store, and replay a log over a backup. A store that is only missing passes. */
bool integrity_check_files(const char *path, bool *exists, GError **error);

bool integrity_check_pages(sqlite3 *db, GError **error);

/* Fails with the connection's last error, and with what to do about it. */
bool integrity_explain(sqlite3 *db, GError **error);

/* Returns whether the last error is damage, and if so leaves the mark. Any thread may call it. */
bool integrity_notice(sqlite3 *db);

bool integrity_is_damaged(void);

#define STORE_IS_DAMAGED                                                                           \
    "fatiad's store is damaged, so it takes no changes; an admin must restore it from a backup"
