/* fatia audit - who decided what, when and why. */
#include "cmd/fatia/commands.h"
#include "cmd/fatia/json_table.h"

#include <stdio.h>

static void print_csv(Output *out, const json_t *entries)
{
    static const JsonColumn columns[] = {
        {"time", "time", as_timestamp},
        {"actor", "actor"},
        {"action", "action"},
        {"subject", "subject"},
        {"detail", "detail"},
        {"reason", "reason"},
        {0},
    };
    json_table_write(out, &table_csv, stdout, columns, entries);
}

static const char *describe_entry(Output *out, const json_t *entry)
{
    const char *detail = json_text_at(entry, "detail");
    const char *reason = json_text_at(entry, "reason");
    return reason ? output_format(out, "%s: \"%s\"", detail, reason) : detail;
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
    static const JsonColumn columns[] = {
        {"WHEN", "time", as_date_time},
        {"WHO", "actor"},
        {"DID", "action"},
        {"TO", "subject"},
        {"WHAT AND WHY", NULL, describe_entry},
        {0},
    };
    json_table_print(out, columns, entries, "There is no such entry that you may see.");
}
