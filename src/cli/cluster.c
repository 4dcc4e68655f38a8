/* fatia policy export, fatia policy diff, fatia policy apply - a Slurm cluster's policy as code. */
#include "base/clock.h"
#include "base/each.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cluster/amend.h"
#include "cluster/conf.h"
#include "cluster/export.h"
#include "cluster/gaps.h"
#include "cluster/survey.h"
#include "cluster/wishes.h"

#include <stdio.h>

enum { MOST_ROUNDS = 4 };

/* Unwrapped, for grep and for scripts. */
static void print_line(FILE *stream, const char *lead, const char *text)
{
    g_autofree char *printable = text_printable(text);
    fprintf(stream, "%s%s\n", lead, printable);
}

/* None, if the daemon gives none; `*why_none` may be NULL. */
static Decisions *ask_for_decisions(GError **why_none, GError **error)
{
    g_autoptr(Message) reply = client_ask(message_create(MESSAGE_DECISIONS), why_none);
    return reply ? decisions_read(message_body(reply), error) : decisions_create();
}

bool command_policy_export(const Invocation *invocation, GError **error)
{
    g_autoptr(json_t) live = slurm_survey(error);
    g_autoptr(Decisions) decisions = live ? ask_for_decisions(NULL, error) : NULL;
    if (!decisions)
        return false;
    g_auto(Export) export = slurm_export(live, decisions, clock_now());
    g_autoptr(json_t) report = json_pack("{ss s[]}", "policy", export.text->str, "omitted");
    if (export.omissions && !invocation->json)
        fputs("A policy cannot express these, and leaves them as they are:\n", stderr);
    for (char **omission = export.omissions; omission && *omission; omission++)
        if (invocation->json)
            json_array_append_new(json_object_get(report, "omitted"), json_of_text(*omission));
        else
            print_line(stderr, "  ", *omission);
    if (invocation->json)
        print_json(report);
    else
        fputs(export.text->str, stdout);
    return export.policy ||
           fail(error, ERROR_FAILED, "that is not a valid policy; 'fatia policy check' says why");
}

typedef struct {
    Policy *policy;
    Decisions *decisions;
    GError *no_decisions; /* why the daemon gave none */
    bool prunes;
    json_t *live, *wished;
    GPtrArray *differences;
} Plan;

static void plan_forget_survey(Plan *plan)
{
    g_clear_pointer(&plan->differences, g_ptr_array_unref);
    g_clear_pointer(&plan->wished, json_decref);
    g_clear_pointer(&plan->live, json_decref);
}

static void plan_clear(Plan *plan)
{
    plan_forget_survey(plan);
    g_clear_pointer(&plan->policy, policy_destroy);
    g_clear_pointer(&plan->decisions, decisions_destroy);
    g_clear_error(&plan->no_decisions);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)

static bool plan_survey(Plan *plan, GError **error)
{
    plan_forget_survey(plan);
    if (!(plan->live = slurm_survey(error)))
        return false;
    plan->wished = slurm_wishes(plan->policy, plan->decisions, clock_now(), plan->live);
    if (plan->prunes)
        slurm_wish_away_the_rest(plan->wished, plan->policy, plan->live);
    slurm_leave_alone(plan->wished, plan->policy);
    plan->differences = setup_compare(plan->live, plan->wished);
    return true;
}

static bool plan_make(Plan *plan, const Form *form, GError **error)
{
    if (!(plan->policy = read_policy_file(form->words[0], error)))
        return false;
    plan->decisions = ask_for_decisions(&plan->no_decisions, error);
    plan->prunes = form_option(form, "prune");
    return plan->decisions && plan_survey(plan, error);
}

static bool needs_conf(const Plan *plan)
{
    FOR_EACH(const Difference, each, plan->differences)
        if (each->part == PART_CONF)
            return true;
    return false;
}

static guint count_commands(const Plan *plan)
{
    return plan->differences->len - needs_conf(plan);
}

static json_t *list_notes(const Plan *plan)
{
    json_t *notes = json_array();
    g_autoptr(GPtrArray) gaps = findings_create();
    slurm_find_gaps(plan->policy, plan->live, gaps);
    FOR_EACH(const Finding, gap, gaps)
        json_array_append_new(notes, json_of_text(gap->text));
    const char *cluster = setup_fact(plan->live, "ClusterName");
    if (g_ascii_strcasecmp(cluster, plan->policy->cluster) != 0)
        json_array_append_new(notes, json_sprintf("The file is for cluster %s, and this is %s.",
                                                  plan->policy->cluster, cluster));
    if (plan->no_decisions && count_commands(plan) > 0)
        json_array_append_new(
            notes, json_sprintf("Grants, top-ups and approved shares are not counted, since %s.",
                                plan->no_decisions->code == ERROR_DENIED
                                    ? "fatiad gives them only to an admin"
                                    : "no fatiad answers"));
    g_autofree char *surplus = slurm_describe_the_rest(plan->wished, plan->policy, plan->live);
    if (surplus)
        json_array_append_new(notes, json_sprintf("Only --prune would remove %s.", surplus));
    return notes;
}

static json_t *report_difference(const Difference *difference)
{
    json_t *settings = json_object();
    FOR_EACH_MEMBER(setting, value, difference->settings)
        json_object_set_new(
            settings, setting,
            json_pack("{ss sO}", "from", item_get(difference->live, setting), "to", value));
    return json_pack("{ss ss ss so}", "action", difference_verb(difference), "kind",
                     part_names[difference->part], "name", difference->name, "settings", settings);
}

/* Returns the report for --json, and prints nothing then. */
static json_t *plan_show(const Plan *plan, bool as_json)
{
    json_t *report = json_pack("{s[] so}", "changes", "notes", list_notes(plan));
    FOR_EACH(const Difference, each, plan->differences) {
        g_autofree char *line = difference_describe(each);
        json_array_append_new(json_object_get(report, "changes"), report_difference(each));
        if (!as_json)
            print_line(stdout, "", line);
    }
    fflush(stdout);
    FOR_EACH_JSON(note, as_json ? NULL : json_object_get(report, "notes"))
        print_line(stderr, "note: ", json_string_value(note));
    return report;
}

bool command_policy_diff(const Invocation *invocation, GError **error)
{
    g_auto(Plan) plan = {0};
    if (!plan_make(&plan, &invocation->form, error))
        return false;
    g_autoptr(json_t) report = plan_show(&plan, invocation->json);
    if (invocation->json)
        print_json(report);
    g_autofree char *count = text_count(plan.differences->len, "change");
    return plan.differences->len == 0 ||
           fail(error, ERROR_FAILED, "%s; see 'fatia policy apply'", count);
}

static bool confirm(const Plan *plan, GError **error)
{
    char answer[8] = "";
    fprintf(stderr, "Change cluster %s so? [y/N] ", setup_fact(plan->live, "ClusterName"));
    if (!fgets(answer, sizeof answer, stdin))
        fputc('\n', stderr);
    return g_ascii_tolower(*answer) == 'y' ||
           fail(error, ERROR_FAILED, "nothing was changed; answer y, or add --yes");
}

/* One that cannot be written is no reason to leave the rest undone, so it is printed instead. */
static void write_conf(const Plan *plan, const char *path, bool is_quiet)
{
    g_autofree char *before = NULL;
    g_file_get_contents(path, &before, NULL, NULL);
    g_autofree char *text = slurm_write_conf(plan->live, plan->wished, before);
    g_autoptr(GError) failure = NULL;
    if (g_strcmp0(before, text) == 0)
        return;
    if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644, &failure))
        fprintf(stderr, "warning: %s. Name another with --include, or save this as %s:\n\n%s\n",
                failure->message, path, text);
    else if (!is_quiet)
        print_line(stdout, "Wrote ", path);
}

static void instruct(const Plan *plan, const char *path)
{
    page_say("", "%s To put %s in force, unless it is included already:",
             needs_conf(plan)
                 ? "Only slurm.conf can make the changes to it."
                 : "Slurm forgets changes to partitions when it reads slurm.conf again.",
             path);
    page_say("  1. ", "Remove the lines of the same keys and partitions from %s.",
             setup_fact(plan->live, "SLURM_CONF"));
    page_say("  2. ", "Add 'Include %s' at its end, and copy both files to every node.", path);
    if (needs_conf(plan))
        page_say("", "Then restart slurmctld; running jobs go on.");
}

static bool converge(Plan *plan, GError **error)
{
    g_autoptr(GError) failure = NULL;
    guint before = G_MAXUINT;
    for (int round = 0; count_commands(plan) && round < MOST_ROUNDS &&
                        !(failure && count_commands(plan) == before);
         round++) {
        before = count_commands(plan);
        g_clear_error(&failure);
        slurm_amend(plan->live, plan->differences, &failure);
        if (!plan_survey(plan, error))
            return false;
    }
    if (count_commands(plan) == 0)
        return true;
    g_autofree char *count = text_count(count_commands(plan), "change");
    return fail(error, ERROR_FAILED, "%s; %s left, so run this again once that is mended%s",
                failure ? failure->message : "Slurm did not keep what it was told", count,
                needs_conf(plan) ? " and the include file is in force" : "");
}

bool command_policy_apply(const Invocation *invocation, GError **error)
{
    const Form *form = &invocation->form;
    g_auto(Plan) plan = {0};
    if (!plan_make(&plan, form, error))
        return false;
    g_autoptr(json_t) report = plan_show(&plan, invocation->json);
    bool has_changes = plan.differences->len > 0;
    if (has_changes && !form_option(form, "yes") && !confirm(&plan, error))
        return false;

    g_autofree char *folder = g_path_get_dirname(setup_fact(plan.live, "SLURM_CONF"));
    const char *named = form_option(form, "include");
    g_autofree char *path =
        g_canonicalize_filename(named ? named : "fatia.conf", named ? NULL : folder);
    bool touches_conf = needs_conf(&plan);
    FOR_EACH(const Difference, each, plan.differences)
        touches_conf |= each->part == PART_PARTITION;
    if (touches_conf || named)
        write_conf(&plan, path, invocation->json);
    bool is_done = converge(&plan, error);
    if (!plan.live)
        return false;

    json_object_update_new(report, json_pack("{sb so sb}", "applied", is_done, "include_file",
                                             json_of_text(touches_conf ? path : NULL),
                                             "needs_restart", needs_conf(&plan)));
    if (invocation->json)
        print_json(report);
    else if (touches_conf)
        instruct(&plan, path);
    else if (is_done)
        puts(has_changes ? "Slurm now follows the policy." : "Slurm follows the policy already.");
    return is_done;
}
