/* fatia audit - who decided what, when and why. */
#include "base/csv_writer.h"
#include "cmd/fatia/commands.h"
#include "cmd/fatia/table.h"

#include <stdio.h>

static void print_csv(Output *out, const json_t *entries)
{
    csv_print_row(
        json_pack("[s s s s s s]", "time", "actor", "action", "subject", "detail", "reason"));
    FOR_EACH_JSON(entry, entries)
        csv_print_row(json_pack("[s s s s s s?]",
                                output_clock(out, json_instant_at(entry, "time"), "%FT%T%:z"),
                                json_text_at(entry, "actor"), json_text_at(entry, "action"),
                                json_text_at(entry, "subject"), json_text_at(entry, "detail"),
                                json_text_at(entry, "reason")));
}

void print_audit(Output *out, const CommandRequest *command)
{
    const json_t *entries = json_object_get(out->report, "entries");
    if (json_is_true(json_object_get(out->report, "has_earlier")))
        fprintf(stderr, "These are the last %zu entries; for earlier ones, use --to or --limit.\n",
                json_array_size(entries));
    if (command_request_option(command, "csv")) {
        print_csv(out, entries);
        return;
    }
    Table *table = table_create((const char *[]){"WHEN", "WHO", "DID", "TO", "WHAT AND WHY", NULL});
    FOR_EACH_JSON(entry, entries) {
        const char *reason = json_text_at(entry, "reason");
        table_add(table,
                  (const char *[]){output_clock(out, json_instant_at(entry, "time"), "%F %H:%M"),
                                   json_text_at(entry, "actor"), json_text_at(entry, "action"),
                                   json_text_at(entry, "subject"),
                                   reason ? output_format(out, "%s: \"%s\"",
                                                          json_text_at(entry, "detail"), reason)
                                          : json_text_at(entry, "detail")});
    }
    table_finish_or(table, "There is no such entry that you may see.");
}
