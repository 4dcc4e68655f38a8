#include "text/language.h"

#include "base/error.h"

bool language_parse(const char *name, Language *language, GError **error)
{
    static const char *const codes[] = {[ENGLISH] = "en", [PORTUGUESE] = "pt", [ITALIAN] = "it"};
    for (*language = ENGLISH; *language < LANGUAGE_COUNT; ++*language)
        if (!name ||
            (g_ascii_strncasecmp(name, codes[*language], 2) == 0 && !g_ascii_isalpha(name[2])))
            return true;
    return fail(error, ERROR_USAGE, "--language is en, pt-BR or it");
}

const char *translate(Language language, const char *english)
{
    static const Translation *const tables[] = {translations, wait_translations};
    for (size_t i = 0; language != ENGLISH && i < G_N_ELEMENTS(tables); i++)
        for (const Translation *entry = tables[i]; **entry; entry++)
            if (g_str_equal((*entry)[ENGLISH], english))
                return (*entry)[language];
    return english;
}
