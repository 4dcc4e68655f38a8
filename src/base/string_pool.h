/* string_pool.h - temporary strings that are all freed together with their pool. */
#pragma once

#include "base/duration.h"

typedef GPtrArray StringPool;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StringPool, g_ptr_array_unref)

StringPool *string_pool_create(void);

/* Takes ownership of `text`, and returns it. */
const char *pool_keep(StringPool *strings, char *text);

const char *pool_printf(StringPool *strings, const char *format, ...) G_GNUC_PRINTF(2, 3);
const char *pool_duration(StringPool *strings, Duration duration);
const char *pool_count(StringPool *strings, int64_t count, const char *noun);

/* Returns a rounded size such as "40K", "3.1G" or "312M", or "-" for NAN. */
const char *pool_size(StringPool *strings, double bytes);

/* Returns a text such as "7%", or "-" if the fraction is not finite. */
const char *pool_percent(StringPool *strings, double fraction);
