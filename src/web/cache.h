/* cache.h - recent answers that are the same for everyone. Any thread may call these. */
#pragma once

#include "base/duration.h"

typedef GBytes *Maker(const void *context, GError **error);

/* Makes one if there is none as young. Whoever wants the same meanwhile waits for it, though
 * not for long: then they make their own. */
GBytes *cache_get(const char *key, Duration oldest, Maker *make, const void *context,
                  GError **error);

void cache_drop(void);
