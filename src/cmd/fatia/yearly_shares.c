/* fatia shares - a year's shares and how they were calculated, as tables or CSV. */
#include "base/apportion.h"
#include "base/calendar.h"
#include "cmd/fatia/commands.h"

#include <inttypes.h>

static const struct {
    const char *key, *heading, *noun;
} terms[] = {
    {"staff", ">STAFF", "staff"},
    {"past_usage", ">PAST USE", "past use"},
    {"funded_hardware", ">FUNDED", "funded hardware"},
};

enum { PAST_USAGE = 1, TERM_COUNT = G_N_ELEMENTS(terms) };

static double term_of(const json_t *line, const char *part, int term)
{
    return json_number_at(json_object_get(line, part), terms[term].key);
}

static void print_csv(Output *out, const json_t *years)
{
    static const JsonColumn columns[] = {
        {"year", "group.year"},
        {"account"},
        {"parent"},
        {"project"},
        {"staff", "amounts.staff"},
        {"staff_fraction", "fractions.staff"},
        {"staff_weight", "weights.staff"},
        {"past_usage", "amounts.past_usage"},
        {"past_usage_fraction", "fractions.past_usage"},
        {"past_usage_weight", "weights.past_usage"},
        {"funded_hardware", "amounts.funded_hardware"},
        {"funded_hardware_fraction", "fractions.funded_hardware"},
        {"funded_hardware_weight", "weights.funded_hardware"},
        {"blend"},
        {"adjusted"},
        {"current_fraction"},
        {"shares"},
        {"fraction"},
        {"from", "group.from"},
        {0},
    };
    json_table_print_grouped_csv(out, columns, years, "accounts");
}

/* Returns each fraction in hundredths of a percent, so that they add up to exactly 100%. */
static int64_t *percentages(const json_t *siblings, const char *key)
{
    size_t count = json_array_size(siblings);
    g_autofree double *fractions = g_new0(double, count);
    FOR_EACH_JSON(line, siblings)
        fractions[line_index] = json_number_at(line, key);
    int64_t *parts = g_new(int64_t, count);
    apportion(10000, fractions, parts, count);
    return parts;
}

static const char *percent(Output *out, int64_t hundredths)
{
    return output_format(out, "%.2f%%", (double)hundredths / 100);
}

static const char *remark(Output *out, const json_t *line)
{
    if (json_true_at(line, "project"))
        return "a project keeps its fraction";
    if (json_is_number(json_object_get(line, "adjusted")))
        return "adjusted";
    if (json_number_at(line, "blend") == 0)
        return "nothing counts for it yet";
    bool is_weighted = term_of(line, "weights", PAST_USAGE) > 0;
    return is_weighted && term_of(line, "amounts", PAST_USAGE) == 0 ? "no past use" : NULL;
}

static void print_formula(Output *out, const json_t *year, const json_t *line)
{
    g_autoptr(GString) sum = g_string_new(NULL);
    for (int term = 0; term < TERM_COUNT; term++)
        if (term_of(line, "weights", term) > 0)
            g_string_append_printf(sum, "%s%.3g x %s", sum->len ? " + " : "",
                                   term_of(line, "weights", term), terms[term].noun);
    print_text("The blend is %s. Each term is a fraction of the total of all sectors.",
               sum->len ? sum->str : "today's shares");
    for (int term = 0; term < TERM_COUNT; term++)
        if (term_of(line, "weights", term) == 0 && term_of(year, "policy_weights", term) > 0)
            print_text("No sector has any %s, so that term is left out.", terms[term].noun);
}

static void print_siblings(Output *out, const json_t *year, const json_t *siblings)
{
    const json_t *first = json_array_get(siblings, 0);
    bool is_proposal = json_is_at(year, "state", "proposed");
    g_autofree int64_t *before = percentages(siblings, "current_fraction");
    g_autofree int64_t *after = percentages(siblings, "fraction");
    Table *table = TEXT_TABLE(json_is_at(first, "parent", "root")
                                  ? "ACCOUNT"
                                  : output_format(out, "WITHIN %s", json_text_at(first, "parent")),
                              terms[0].heading, terms[1].heading, terms[2].heading, ">BLEND",
                              is_proposal ? ">TODAY" : ">BEFORE",
                              is_proposal ? ">PROPOSED" : ">APPROVED", ">SHARES", "");
    double total = 0;
    int64_t for_projects = 0;
    FOR_EACH_JSON(line, siblings) {
        bool is_project = json_true_at(line, "project");
        const char *cells[TERM_COUNT] = {0};
        for (int term = 0; term < TERM_COUNT && !is_project; term++)
            cells[term] = output_format(out, "%.0f %5.1f%%", term_of(line, "amounts", term),
                                        100 * term_of(line, "fractions", term));
        for_projects += is_project ? after[line_index] : 0;
        total += json_number_at(line, "shares");
        TABLE_ADD(table, json_text_at(line, "account"), cells[0], cells[1], cells[2],
                  is_project ? NULL
                             : output_format(out, "%.2f%%", 100 * json_number_at(line, "blend")),
                  percent(out, before[line_index]), percent(out, after[line_index]),
                  output_number(out, json_number_at(line, "shares")), remark(out, line));
    }
    TABLE_ADD(table, "total", NULL, NULL, NULL, NULL, percent(out, 10000), percent(out, 10000),
              output_number(out, total), NULL);
    putchar('\n');
    table_finish(table);
    print_formula(out, year, first);
    if (for_projects > 0)
        print_text("The sectors divide the %s that projects leave.",
                   percent(out, 10000 - for_projects));
}

static void print_year(Output *out, const json_t *year)
{
    if (json_is_at(year, "state", "proposed"))
        print_filled(out, year, "Proposed shares for {year}.");
    else
        print_text("%s%s.",
                   output_fill(out, year,
                               "Shares for {year}, approved by {approved_by} on "
                               "{approval_time:date}, from {from}"),
                   json_true_at(year, "in_force") ? "; in force now" : "");

    const json_t *lines = json_object_get(year, "accounts");
    g_autoptr(json_t) siblings = json_array();
    FOR_EACH_JSON(line, lines) {
        json_array_append(siblings, (json_t *)line);
        if (json_is_at(json_array_get(lines, line_index + 1), "parent",
                       json_text_at(line, "parent")))
            continue;
        print_siblings(out, year, siblings);
        json_array_clear(siblings);
    }
}

void print_shares(Output *out, const CommandRequest *command)
{
    const json_t *year = out->report;
    if (command_request_option(command, "csv")) {
        g_autoptr(json_t) years = json_pack("[O]", year);
        print_csv(out, years);
        return;
    }
    print_year(out, year);
    int64_t before = json_count_at(year, "year") - 1;
    print_text("Past use is the points of %" PRId64
               "%s, without decay; funded hardware is in points an hour.",
               before, date_year(date_of(out->now, out->zone)) <= before ? " so far" : "");
    if (json_is_at(year, "state", "proposed"))
        print_filled(out, year,
                     "An admin may change a share with 'fatia shares adjust ACCOUNT=35%', and then "
                     "run 'fatia shares approve --year {year}'.");
}

void print_shares_list(Output *out, const CommandRequest *command)
{
    const json_t *approvals = json_object_get(out->report, "approvals");
    if (command_request_option(command, "csv")) {
        print_csv(out, approvals);
        return;
    }
    if (json_array_size(approvals) == 0)
        puts("No shares have been approved, so those of the policy file apply.");
    FOR_EACH_JSON(year, approvals) {
        fputs(year_index ? "\n" : "", stdout);
        print_year(out, year);
    }
}
