#include "joblog/warnings.h"

#include <string.h>

static bool is_cut(const Row *row, ColumnKind kind)
{
    return row->text[kind] && g_str_has_suffix(row->text[kind], "+");
}

static void note_cuts(Log *log, const Row *row)
{
    if (is_cut(row, COLUMN_ID))
        log_note(log, "A narrow column has cut some ids short, so a range of array tasks may count "
                      "as one job; 'sacct -P' cuts nothing.");
    for (ColumnKind kind = COLUMN_UID; kind <= COLUMN_QOS; kind++)
        if (is_cut(row, kind))
            log_note(log, "Narrow columns have cut some names short, which may have merged them; "
                          "'sacct -P' cuts nothing.");
    if (is_cut(row, COLUMN_TRES))
        log_note(log, "A narrow column has cut AllocTRES short, so GPUs may be missing; 'sacct -P' "
                      "cuts nothing.");
}

static bool has_one_colon(const char *text)
{
    const char *colon = text ? strchr(text, ':') : NULL;
    return colon && !strchr(colon + 1, ':');
}

void row_add_warnings(Log *log, const TableLayout *layout, const Row *row)
{
    if (layout->ends)
        note_cuts(log, row);
    if (has_one_colon(row->text[COLUMN_SUBMIT]))
        log_note(log, "Its times have no seconds, so a wait may be off by up to a minute.");
    for (ColumnKind kind = COLUMN_WAIT; kind <= COLUMN_LIMIT; kind++)
        if (has_one_colon(row->text[kind]) && !strpbrk(row->text[kind], "- "))
            log_note(log, "A length like 4:00 is read as minutes and seconds, as in Slurm; for "
                          "hours, save it like 4:00:00.");
}
