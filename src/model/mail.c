#include "model/mail.h"

#include "base/error.h"
#include "base/list.h"

#include <string.h>

enum { MAX_ADDRESSES = 10, MAX_ADDRESS_LENGTH = 254 };

static const struct {
    const char *word;
    unsigned types;
} words[] = {
    {"INVALID_DEPEND", MAIL_INVALID_DEPEND},
    {"BEGIN", MAIL_BEGIN},
    {"END", MAIL_END},
    {"FAIL", MAIL_FAIL},
    {"REQUEUE", MAIL_REQUEUE},
    {"TIME_LIMIT", MAIL_TIME_LIMIT},
    {"TIME_LIMIT_90", MAIL_TIME_LIMIT_90},
    {"TIME_LIMIT_80", MAIL_TIME_LIMIT_80},
    {"TIME_LIMIT_50", MAIL_TIME_LIMIT_50},
    {"ARRAY_TASKS", MAIL_ARRAY_TASKS},
    {"ALL", MAIL_INVALID_DEPEND | MAIL_BEGIN | MAIL_END | MAIL_FAIL | MAIL_REQUEUE},
    {"STAGE_OUT", 0},
    {"NONE", 0},
};

bool mail_types_parse(const char *text, unsigned *types, GError **error)
{
    g_auto(GStrv) typed = g_strsplit_set(text ? text : "NONE", ", ", -1);
    bool is_known = false;
    *types = 0;
    for (char **word = typed; *word; word++)
        for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
            if (g_ascii_strcasecmp(*word, words[i].word) == 0) {
                *types |= words[i].types;
                is_known = true;
            }
    return is_known ||
           fail(error, ERROR_USAGE, "Invalid --mail-type specification: write it like END,FAIL");
}

char *mail_types_format(unsigned types)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (__builtin_popcount(words[i].types) == 1 && (types & words[i].types))
            g_string_append_printf(text, "%s%s", text->len ? "," : "", words[i].word);
    return g_string_free(text, text->len == 0);
}

bool mail_is_address(const char *text)
{
    return strlen(text) <= MAX_ADDRESS_LENGTH &&
           g_regex_match_simple("^[A-Za-z0-9_][A-Za-z0-9_.+'=-]*(@[A-Za-z0-9][A-Za-z0-9.-]*)?\\z",
                                text, G_REGEX_RAW, 0);
}

/* Returns "ana" for the Windows name "LAB\ana", and any other name as it is. */
static const char *skip_windows_domain(const char *name)
{
    const char *end = name + strcspn(name, "\\\r\n <>,;:\"");
    return *end == '\\' && *name != '-' ? end + 1 : name;
}

char *mail_address_of(const char *name, const char *domain)
{
    const char *user = skip_windows_domain(name);
    return strchr(user, '@') ? g_strdup(user) : g_strconcat(user, "@", domain, NULL);
}

char **mail_addresses_in(const char *list)
{
    g_auto(GStrv) items = g_strsplit_set(list ? list : "", ",;", -1);
    char **addresses = NULL;
    for (int i = 0; items[i] && i < MAX_ADDRESSES; i++)
        if (mail_is_address(skip_windows_domain(g_strstrip(items[i]))) &&
            !strv_contains(addresses, items[i]))
            strv_add(&addresses, items[i]);
    return addresses;
}
