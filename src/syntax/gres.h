/* gres.h - the ways of writing a number of GPUs.
 *
 * A type that the text names is copied to `*type`, and must match any that is already there. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define BAD_GRES "Invalid generic resource (gres) specification: "

/* Reads "2", "l40s" or "l40s:2". NULL changes nothing. */
bool gpu_count_parse(const char *text, char **type, int64_t *count, GError **error);

/* Reads --gres, such as "gpu:l40s:2" or "none", into the GPUs per node. NULL changes nothing. */
bool gres_parse(const char *text, char **type, int64_t *count, GError **error);
