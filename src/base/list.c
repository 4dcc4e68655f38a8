#include "base/list.h"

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
