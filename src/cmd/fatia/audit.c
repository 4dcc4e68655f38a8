/* fatia audit - who decided what, when and why. */
#include "cmd/fatia/commands.h"

static const char *describe_entry(Output *out, const json_t *entry)
{
    return json_text_at(entry, "reason") ? output_fill(out, entry, "{detail}: \"{reason}\"")
                                         : json_text_at(entry, "detail");
}

void print_audit(Output *out, const CommandRequest *command)
{
    static const JsonColumn csv_columns[] = {{"time", "time:timestamp"},
                                             {"actor"},
                                             {"action"},
                                             {"subject"},
                                             {"detail"},
                                             {"reason"},
                                             {0}};
    static const JsonColumn columns[] = {
        {"WHEN", "time:datetime"},
        {"WHO", "actor"},
        {"DID", "action"},
        {"TO", "subject"},
        {"WHAT AND WHY", NULL, describe_entry},
        {0},
    };
    const json_t *entries = json_object_get(out->report, "entries");
    if (json_true_at(out->report, "has_earlier"))
        fprintf(stderr, "These are the last %zu entries; for earlier ones, use --to or --limit.\n",
                json_array_size(entries));
    if (command_request_option(command, "csv"))
        json_table_write(out, &table_csv, stdout, csv_columns, entries);
    else
        json_table_print(out, columns, entries, "There are no entries to show.");
}
