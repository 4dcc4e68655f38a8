/* string_pool.h - pieces of sentences that last as long as their owner, and so need no clean-up. */
#pragma once

#include "base/duration.h"

typedef GPtrArray StringPool;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StringPool, g_ptr_array_unref)

StringPool *string_pool_create(void);

/* Takes over `text`. */
const char *pool_keep(StringPool *strings, char *text);

const char *pool_printf(StringPool *strings, const char *format, ...) G_GNUC_PRINTF(2, 3);
const char *pool_duration(StringPool *strings, Duration duration);
const char *pool_count(StringPool *strings, int64_t count, const char *noun);

/* "40K", "3.1G", "312M"; and "7%". Each is "-" for NAN. */
const char *pool_size(StringPool *strings, double bytes);
const char *pool_percent(StringPool *strings, double fraction);
