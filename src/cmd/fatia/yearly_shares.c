/* fatia shares - a year's shares with their working, as tables or CSV. */
#include "base/apportion.h"
#include "base/calendar.h"
#include "cmd/fatia/commands.h"
#include "cmd/fatia/json_table.h"

#include <inttypes.h>
#include <stdio.h>

static const struct {
    const char *key, *heading, *noun;
} terms[] = {
    {"staff", ">STAFF", "staff"},
    {"past_usage", ">PAST USE", "past use"},
    {"funded_hardware", ">FUNDED", "funded hardware"},
};

enum { TERM_COUNT = G_N_ELEMENTS(terms) };

static double term_of(const json_t *line, const char *part, int term)
{
    return json_number_at(json_object_get(line, part), terms[term].key);
}

static void print_csv(Output *out, const json_t *years)
{
    static const JsonColumn columns[] = {
        {"year", "year.year"},
        {"account", "line.account"},
        {"parent", "line.parent"},
        {"project", "line.project"},
        {"staff", "line.amounts.staff"},
        {"staff_fraction", "line.fractions.staff"},
        {"staff_weight", "line.weights.staff"},
        {"past_usage", "line.amounts.past_usage"},
        {"past_usage_fraction", "line.fractions.past_usage"},
        {"past_usage_weight", "line.weights.past_usage"},
        {"funded_hardware", "line.amounts.funded_hardware"},
        {"funded_hardware_fraction", "line.fractions.funded_hardware"},
        {"funded_hardware_weight", "line.weights.funded_hardware"},
        {"blend", "line.blend"},
        {"adjusted", "line.adjusted"},
        {"current_fraction", "line.current_fraction"},
        {"shares", "line.shares"},
        {"fraction", "line.fraction"},
        {"from", "year.from"},
        {0},
    };
    g_autoptr(json_t) rows = json_array();
    FOR_EACH_JSON(year, years)
        FOR_EACH_JSON(line, json_object_get(year, "accounts"))
            json_array_append_new(rows, json_pack("{sO sO}", "year", year, "line", line));
    json_table_write(out, &table_csv, stdout, columns, rows);
}

/* In hundredths of a percent, which add up to exactly 100%. */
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
    if (json_is_true(json_object_get(line, "project")))
        return "a project keeps its fraction";
    if (json_is_number(json_object_get(line, "adjusted")))
        return "adjusted";
    if (json_number_at(line, "blend") == 0)
        return "nothing counts for it yet";
    return term_of(line, "weights", 1) > 0 && term_of(line, "amounts", 1) == 0 ? "no past use"
                                                                               : NULL;
}

static void print_formula(Output *out, const json_t *year, const json_t *line)
{
    g_autoptr(GString) sum = g_string_new(NULL);
    for (int term = 0; term < TERM_COUNT; term++)
        if (term_of(line, "weights", term) > 0)
            g_string_append_printf(sum, "%s%.3g x %s", sum->len ? " + " : "",
                                   term_of(line, "weights", term), terms[term].noun);
    output_print("", "Blend = %s, as fractions among the sectors.",
                 sum->len ? sum->str : "today's shares");
    for (int term = 0; term < TERM_COUNT; term++)
        if (term_of(line, "weights", term) == 0 && term_of(year, "policy_weights", term) > 0)
            output_print("", "No sector has any %s, so that term is left out.", terms[term].noun);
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
        bool is_project = json_is_true(json_object_get(line, "project"));
        const char *working[TERM_COUNT] = {0};
        for (int term = 0; term < TERM_COUNT && !is_project; term++)
            working[term] =
                output_format(out, "%.0f %6s", term_of(line, "amounts", term),
                              output_format(out, "%.1f%%", 100 * term_of(line, "fractions", term)));
        for_projects += is_project ? after[line_index] : 0;
        total += json_number_at(line, "shares");
        TABLE_ADD(table, json_text_at(line, "account"), working[0], working[1], working[2],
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
        output_print("", "The sectors divide the %s that projects leave.",
                     percent(out, 10000 - for_projects));
}

static void print_year(Output *out, const json_t *year)
{
    int64_t number = json_count_at(year, "year");
    if (json_is_at(year, "state", "proposed"))
        output_print("", "Proposed shares for %" PRId64 ".", number);
    else
        output_print("", "Shares for %" PRId64 ", approved by %s on %s, from %s%s.", number,
                     json_text_at(year, "approved_by"),
                     output_clock(out, json_instant_at(year, "approval_time"), "%F"),
                     json_text_at(year, "from"),
                     json_is_true(json_object_get(year, "in_force")) ? "; in force now" : "");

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
    output_print("",
                 "Past use is the points of %" PRId64
                 "%s, undecayed; funded hardware is in points an hour.",
                 before, date_year(date_of(out->now, out->zone)) <= before ? " so far" : "");
    if (json_is_at(year, "state", "proposed"))
        output_print("",
                     "An admin may set a figure with 'fatia shares adjust ACCOUNT=35%%', and then "
                     "'fatia shares approve --year %" PRId64 "'.",
                     before + 1);
}

void print_shares_list(Output *out, const CommandRequest *command)
{
    const json_t *approvals = json_object_get(out->report, "approvals");
    bool as_csv = command_request_option(command, "csv");
    if (as_csv) {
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
