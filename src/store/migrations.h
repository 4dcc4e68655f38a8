/* migrations.h - the store's format, as the steps that build it. */
#pragma once

#include <glib.h>
#include <sqlite3.h>
#include <stdbool.h>

/* Fails for a newer or foreign store. */
bool migrations_read_format(sqlite3 *db, int *format, GError **error);

/* Brings a store up to date, wholly or not at all. An empty one's format is 0. */
bool migrations_apply(sqlite3 *db, int format, GError **error);
