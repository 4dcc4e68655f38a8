/* cache.h - recent answers that are the same for everyone. Any thread may call these. */
#pragma once

#include "base/duration.h"

typedef GBytes *Maker(const void *context, GError **error);

/* Returns the answer for `key`, and calls `make` if there is none younger than `max_age`. Other
 * threads that want the same key wait briefly for it, and then make their own. */
GBytes *cache_get(const char *key, Duration max_age, Maker *make, const void *context,
                  GError **error);

void cache_drop(void);
