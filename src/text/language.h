/* language.h - the languages that Fatia writes in. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum { ENGLISH, PORTUGUESE, ITALIAN, LANGUAGE_COUNT } Language;

typedef const char *Translation[LANGUAGE_COUNT];

/* Each table ends with an empty row. A translation has the placeholders of the English; that of a
 * printf format has the same conversions in the same order. */
extern const Translation translations[], wait_translations[];

/* Takes "pt", "pt-BR" or "pt_BR.UTF-8". NULL is English. */
bool language_parse(const char *name, Language *language, GError **error);

/* Returns `english` itself if it has no translation. */
const char *translate(Language language, const char *english) G_GNUC_FORMAT(2);
