/* language.h - the languages that the rules are told in. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum { ENGLISH, PORTUGUESE, ITALIAN, LANGUAGE_COUNT } Language;

typedef const char *Translation[LANGUAGE_COUNT];

/* Those of a printf format have its conversions, in its order. The last is empty. */
extern const Translation translations[];

/* Takes "pt", "pt-BR" or "pt_BR.UTF-8". NULL is English. */
bool language_parse(const char *name, Language *language, GError **error);

/* What is the same in every language comes back as it is. */
const char *translate(Language language, const char *english) G_GNUC_FORMAT(2);
