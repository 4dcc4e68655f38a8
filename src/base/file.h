/* file.h - reading what a person names as input, which may be a pipe or endless. */
#pragma once

#include <glib.h>

/* Reads all of `path`, or of standard input for NULL. Fails past `limit` bytes. */
GString *file_read(const char *path, size_t limit, GError **error);
