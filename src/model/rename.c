#include "model/rename.h"

const char *const name_kind_words[NAME_KIND_COUNT] = {"account", "QoS", "partition", "node"};

static bool rename_text(char **text, const Rename *rename)
{
    if (g_strcmp0(*text, rename->old_name) != 0)
        return false;
    record_set_text(text, rename->new_name);
    return true;
}

static bool rename_list(char **texts, const Rename *rename)
{
    bool is_found = false;
    for (char **text = texts; text && *text; text++)
        is_found |= rename_text(text, rename);
    return is_found;
}

/* Leaves the names sorted and without repeats, since sets of funders are compared in that form. */
static bool rename_set(char ***texts, const Rename *rename)
{
    if (!rename_list(*texts, rename))
        return false;
    strv_sort_unique(texts);
    return true;
}

bool reservation_rename(Reservation *reservation, const Rename *rename)
{
    bool is_found = false;
    if (rename->kind == NAME_ACCOUNT) {
        is_found |= rename_text(&reservation->group, rename);
        is_found |= rename_set(&reservation->accounts, rename);
        is_found |= rename_list(reservation->request.roles, rename);
        is_found |= rename_list(reservation->renewal.roles, rename);
        FOR_EACH(ReservedPart, part, reservation->parts)
            is_found |= rename_set(&part->funders, rename);
    } else if (rename->kind == NAME_PARTITION) {
        is_found = rename_text(&reservation->partition, rename);
    } else if (rename->kind == NAME_NODE) {
        is_found = rename_list(reservation->nodes, rename);
        FOR_EACH(ReservedPart, part, reservation->parts)
            is_found |= rename_text(&part->node, rename);
    }
    return is_found;
}
