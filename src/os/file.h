/* file.h - reading and making files. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Reads all of `path`, or of standard input for NULL. It may be a pipe or endless, so this fails
 * past `limit` bytes. */
GString *file_read(const char *path, size_t limit, GError **error);

/* Replaces the content in place, so `path` may be a device or a pipe. Before 2.76, GLib's call for
 * that leaves the end of a longer file. */
gboolean file_write(const char *path, const char *text, GError **error);

/* A file of /proc or /sys; NULL if it has gone. */
char *file_read_proc(const char *path);

/* The number after the `key` that begins a line of such a file; 0 if none does. */
int64_t proc_text_value(const char *text, const char *key);

/* Opens a log, creating it and its folders if need be. Writes always go to its end, so that two
 * writers never overwrite each other. Returns -1 with errno set. */
int file_open_log(const char *path, gboolean truncate);
