/* migrations.h - the store's format, as the steps that build it. */
#pragma once

#include <glib.h>
#include <sqlite3.h>
#include <stdbool.h>

/* Brings an empty or older store up to date. Leaves a newer or foreign one untouched, and fails. */
bool migrations_apply(sqlite3 *db, GError **error);
