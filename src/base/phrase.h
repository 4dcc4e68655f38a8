/* phrase.h - pieces of sentences that last as long as their owner, and so need no clean-up. */
#pragma once

#include "base/duration.h"

typedef GPtrArray Phrases;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Phrases, g_ptr_array_unref)

Phrases *phrases_create(void);

/* Takes over `text`. */
const char *phrase_keep(Phrases *phrases, char *text);

const char *phrase(Phrases *phrases, const char *format, ...) G_GNUC_PRINTF(2, 3);
const char *phrase_duration(Phrases *phrases, Duration duration);
const char *phrase_count(Phrases *phrases, int64_t count, const char *noun);

/* "40K", "3.1G", "312M"; and "7%". Each is "-" for NAN. */
const char *phrase_size(Phrases *phrases, double bytes);
const char *phrase_percent(Phrases *phrases, double fraction);
