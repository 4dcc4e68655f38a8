#include "base/decimal.h"

#include "base/error.h"

#include <string.h>

enum { GROUP_DIGITS = 3 };

/* Returns the point or comma that could mark either thousands or decimals, or NULL. */
static const char *find_ambiguous_mark(const char *number)
{
    number += *number == '+' || *number == '-';
    size_t digits = strspn(number, G_CSET_DIGITS);
    const char *mark = number + digits;
    bool is_ambiguous = digits > 0 && digits <= GROUP_DIGITS && *number != '0' &&
                        (*mark == '.' || *mark == ',') &&
                        strspn(mark + 1, G_CSET_DIGITS) == GROUP_DIGITS &&
                        strspn(mark + 1, G_CSET_DIGITS ".,") == GROUP_DIGITS;
    return is_ambiguous ? mark : NULL;
}

bool decimal_check_unambiguous(const char *text, const char *number, GError **error)
{
    const char *mark = find_ambiguous_mark(number);
    if (!mark)
        return true;
    int before = (int)(mark - text);
    int decimals = GROUP_DIGITS;
    while (decimals > 0 && mark[decimals] == '0')
        decimals--;
    return fail(error, ERROR_USAGE, "'%s' is ambiguous; write %.*s%s or %.*s%s%.*s%s%s", text,
                before, text, mark + 1, before, text, decimals ? "." : "", decimals, mark + 1,
                decimals == GROUP_DIGITS ? "0" : "", mark + 1 + GROUP_DIGITS);
}

char *decimal_format(double number)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(text, sizeof text, "%.10g", number);
    return g_strconcat(text, find_ambiguous_mark(text) ? "0" : "", NULL);
}
