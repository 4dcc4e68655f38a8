/* file.h - reading and making files. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Reads all of `path`, or of standard input for NULL. It fails after `limit` bytes, because the
 * file may be an endless pipe. */
GString *file_read(const char *path, size_t limit, GError **error);

/* Replaces the content in place, so `path` may be a device or a pipe. GLib has a call for this, but
 * before 2.76 it does not truncate a longer file. */
gboolean file_write(const char *path, const char *text, GError **error);

/* Reads a file of /proc or /sys; NULL if it no longer exists. */
char *file_read_proc(const char *path);

/* Returns the number after `key` on the line of `text` that begins with `key`, or 0. */
int64_t proc_text_value(const char *text, const char *key);

/* Opens a log, and creates it and its folders if needed. Writes always go to its end, so that two
 * writers never overwrite each other. Returns -1 with errno set. */
int file_open_log(const char *path, gboolean truncate);
