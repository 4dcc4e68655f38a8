#include "base/list.h"

#include "base/text.h"

#include <string.h>

void strv_add(char ***texts, const char *text)
{
    guint count = *texts ? g_strv_length(*texts) : 0;
    *texts = g_renew(char *, *texts, count + 2);
    (*texts)[count] = g_strdup(text);
    (*texts)[count + 1] = NULL;
}

void strv_add_printf(char ***texts, const char *format, ...)
{
    g_autofree char *text = FORMAT_ARGUMENTS(format);
    strv_add(texts, text);
}

bool strv_contains(char *const *texts, const char *text)
{
    return texts && text && g_strv_contains((const char *const *)texts, text);
}

bool strv_equal(char *const *a, char *const *b)
{
    return a && b ? g_strv_equal((const char *const *)a, (const char *const *)b) : a == b;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strv_sort_unique(char ***texts)
{
    g_auto(GStrv) all = g_steal_pointer(texts);
    if (all)
        qsort(all, g_strv_length(all), sizeof *all, by_text);
    for (char **text = all; text && *text; text++)
        if (!strv_contains(*texts, *text))
            strv_add(texts, *text);
}

GByteArray *strv_join(char *const *texts)
{
    GByteArray *bytes = g_byte_array_sized_new(1);
    for (; texts && *texts; texts++)
        g_byte_array_append(bytes, (const guint8 *)*texts, strlen(*texts) + 1);
    return bytes;
}

char **strv_split(const char *bytes, size_t length)
{
    GPtrArray *texts = g_ptr_array_new();
    for (size_t at = 0; at < length;) {
        size_t size = strnlen(bytes + at, length - at);
        g_ptr_array_add(texts, g_strndup(bytes + at, size));
        at += size + 1;
    }
    g_ptr_array_add(texts, NULL);
    return (char **)g_ptr_array_free(texts, FALSE);
}

void list_extend(char ***list, char **more)
{
    guint length = *list ? g_strv_length(*list) : 0;
    *list = g_renew(char *, *list, length + g_strv_length(more) + 1);
    for (char **item = more; *item; item++) {
        if (**item)
            (*list)[length++] = *item;
        else
            g_free(*item);
    }
    (*list)[length] = NULL;
    g_free(more);
}

void list_add(char ***list, const char *items)
{
    /* A comma in brackets, as in "7_[1,3]", separates nothing. */
    g_autofree char *lines = g_strdup(items);
    bool is_bracketed = false;
    for (char *c = lines; *c; c++) {
        is_bracketed = *c == '[' || (is_bracketed && *c != ']');
        if (*c == ',' && !is_bracketed)
            *c = '\n';
    }
    list_extend(list, g_strsplit(lines, "\n", -1));
}
