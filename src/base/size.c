#include "base/size.h"

#include "base/decimal.h"
#include "base/error.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* This is far above any machine's memory, and low enough that sums of sizes cannot overflow. */
#define SIZE_LIMIT (INT64_C(1) << 56)

static const char prefixes[] = "KMGTP";

/* Returns the bytes in a unit such as "G", "GB" or "GiB", in any case; 0 if it is no unit. */
static int64_t unit_bytes(const char *unit)
{
    const char *prefix = *unit ? strchr(prefixes, g_ascii_toupper(*unit)) : NULL;
    if (!prefix || (unit[1] && g_ascii_strcasecmp(unit + 1, "b") != 0 &&
                    g_ascii_strcasecmp(unit + 1, "ib") != 0))
        return 0;
    return INT64_C(1) << (10 * (prefix - prefixes + 1));
}

static bool accept_size(const char *text, double size, int64_t *bytes, GError **error)
{
    if (size > (double)SIZE_LIMIT)
        return fail(error, ERROR_USAGE, "'%s' is too large; check its unit", text);
    *bytes = (int64_t)ceil(size / MIB) * MIB;
    return true;
}

bool size_parse(const char *text, int64_t *bytes, GError **error)
{
    if (!decimal_check_unambiguous(text, text, error))
        return false;
    char *end = NULL;
    double count = g_ascii_strtod(text, &end);
    bool plain = g_ascii_isdigit(*text) && end == text + strspn(text, G_CSET_DIGITS ".");
    int64_t unit = strcmp(text, "0") == 0 ? 1 : unit_bytes(end + strspn(end, " "));
    if (!plain || unit == 0)
        return fail(error, ERROR_USAGE, "'%s' is not a size; write it like 500M, 16G or 2T", text);
    return accept_size(text, count * (double)unit, bytes, error);
}

bool size_parse_slurm(const char *text, int64_t *bytes, GError **error)
{
    const char *number = text + (*text == '+');
    const char *suffix = number + strspn(number, G_CSET_DIGITS);
    int64_t unit = *suffix ? unit_bytes(suffix) : MIB;
    if (suffix == number || unit == 0 || strpbrk(suffix, "iIpP"))
        return fail(error, ERROR_USAGE,
                    "'%s' is not a size; write a whole number with K, M, G or T, like 1500M or 16G",
                    text);
    return accept_size(text, (double)g_ascii_strtoull(number, NULL, 10) * (double)unit, bytes,
                       error);
}

char *size_format(int64_t bytes)
{
    int64_t count = bytes / MIB;
    const char *prefix = prefixes + 1;
    for (; count != 0 && count % 1024 == 0 && *prefix != 'T'; prefix++)
        count /= 1024;
    return count ? g_strdup_printf("%" PRId64 "%c", count, *prefix) : g_strdup("0");
}
