#include "syntax/hostlist.h"

#include "base/error.h"
#include "base/list.h"

#include <stdint.h>
#include <string.h>

enum { MAX_NAMES = 65536, MAX_NAME_LENGTH = 255 };

static bool expand(GPtrArray *names, const char *head, const char *tail);

/* Expands "01-04" or "7". The first number sets the width. */
static bool expand_range(GPtrArray *names, const char *head, const char *range, const char *tail)
{
    g_auto(GStrv) ends = g_strsplit(range, "-", 2);
    guint64 first = 0;
    guint64 last = 0;
    if (!*ends || !g_ascii_string_to_unsigned(ends[0], 10, 0, UINT32_MAX, &first, NULL) ||
        !g_ascii_string_to_unsigned(ends[1] ? ends[1] : ends[0], 10, first, UINT32_MAX, &last,
                                    NULL))
        return false;
    for (guint64 number = first; number <= last; number++) {
        g_autofree char *longer =
            g_strdup_printf("%s%0*u", head, (int)strlen(ends[0]), (unsigned)number);
        if (!expand(names, longer, tail))
            return false;
    }
    return true;
}

static bool expand(GPtrArray *names, const char *head, const char *tail)
{
    size_t plain = strcspn(tail, "[]");
    if (strlen(head) + plain > MAX_NAME_LENGTH)
        return false;
    g_autofree char *name = g_strdup_printf("%s%.*s", head, (int)plain, tail);
    if (!tail[plain]) {
        g_ptr_array_add(names, g_steal_pointer(&name));
        return names->len <= MAX_NAMES;
    }
    const char *open = tail + plain;
    const char *close = strchr(open, ']');
    if (!close || close <= open + 1)
        return false;
    g_autofree char *inside = g_strndup(open + 1, close - open - 1);
    g_auto(GStrv) ranges = g_strsplit(inside, ",", -1);
    for (char **range = ranges; *range; range++)
        if (!expand_range(names, name, *range, close + 1))
            return false;
    return true;
}

GPtrArray *hostlist_expand(const char *list, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *commas = g_strdelimit(g_strdup(list), " \t", ',');
    g_auto(GStrv) items = NULL;
    list_add(&items, commas);
    for (char **item = items; *item; item++)
        if (!expand(names, "", *item))
            return fail_null(
                error, ERROR_FAILED,
                "Invalid hostlist: %.200s; write it like gpu[1-4,7], with at most %d names", *item,
                MAX_NAMES);
    return g_steal_pointer(&names);
}

void hostlist_add(char ***names, const char *list)
{
    g_autoptr(GPtrArray) expanded = hostlist_expand(list, NULL);
    if (expanded)
        g_ptr_array_add(expanded, NULL);
    g_autofree char *commas = expanded ? g_strjoinv(",", (char **)expanded->pdata) : g_strdup(list);
    list_add(names, commas);
}
