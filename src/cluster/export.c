#include "cluster/export.h"

#include "base/each.h"
#include "base/size.h"
#include "cluster/transcribe.h"
#include "cluster/wishes.h"

#include <string.h>

enum { MOST_ROUNDS = 20 }; /* one line that goes may take those that name it along */

G_GNUC_PRINTF(2, 3) static void omit(Export *export, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    texts_add(&export->omissions, line);
}

/* Makes a comment of each line that has an error, and of those below it. False if all such are
 * comments already. */
static bool strike_out(Export *export, const GPtrArray *problems)
{
    g_auto(GStrv) lines = g_strsplit(export->text->str, "\n", -1);
    guint count = g_strv_length(lines);
    FOR_EACH(const Problem, problem, problems) {
        char **line = lines + CLAMP(problem->line, 1, count) - 1;
        if (problem->is_warning || **line == '#')
            continue;
        size_t depth = strspn(*line, " ");
        omit(export, "%s (%s)", *line + depth, problem->message);
        do {
            g_autofree char *kept = *line;
            *line = g_strconcat("#", kept, NULL);
        } while (*++line && strspn(*line, " ") > depth);
    }
    g_autofree char *text = g_strjoinv("\n", lines);
    bool has_changed = strlen(text) != export->text->len;
    g_string_assign(export->text, text);
    return has_changed;
}

static void make_valid(Export *export)
{
    const Machine stand_in = {"node", {1, GIB}};
    for (int round = 0; !export->policy && round < MOST_ROUNDS; round++) {
        g_autoptr(GPtrArray) problems = NULL;
        export->policy = policy_read(&(PolicySource){"export", export->text, &stand_in}, &problems);
        if (!export->policy && !strike_out(export, problems))
            return;
    }
}

static void leave_differences_alone(Export *export, const json_t *live, const json_t *wished)
{
    g_autoptr(GPtrArray) differences = setup_compare(live, wished);
    if (differences->len > 0)
        g_string_append(export->text, "\nslurm:\n  leave_alone: # Slurm has these otherwise than "
                                      "the above would; remove a line to bring it in step\n");
    FOR_EACH(const Difference, each, differences) {
        g_autofree char *item = setup_describe_item(each->part, each->name);
        g_autofree char *whole = setup_label(each->part, each->name, NULL);
        if (!each->live || !each->wished)
            g_string_append_printf(export->text, "    - %s\n", whole);
        FOR_EACH_MEMBER(setting, value, each->live ? each->settings : NULL) {
            g_autofree char *label = setup_label(each->part, each->name, setting);
            const char *real = item_get(each->live, setting);
            g_string_append_printf(export->text, "    - %s\n", label);
            omit(export, "%s: %s is %s", item, setting, *real ? real : "not set");
        }
    }
}

/* Some settings are in the file, or are harmless, though they are never wished. */
static bool is_missed(Part part, const char *name, const char *setting, const json_t *wished)
{
    bool is_choice = g_str_has_prefix(setting, "QOS ") || g_str_equal(setting, "DefaultQOS");
    return !json_object_get(wished, setting) && !g_str_has_prefix(setting, "AccountingStorage") &&
           !(is_choice && (part == PART_ACCOUNT || g_str_has_prefix(name, "root "))) &&
           !g_str_equal(setting, "PriorityFlags NO_FAIR_TREE") &&
           !(part == PART_QOS && g_str_equal(name, NO_GPUS_QOS));
}

static void list_the_rest(Export *export, const json_t *live, const json_t *wished)
{
    for (Part part = PART_CONF; part < PART_COUNT; part++)
        FOR_EACH_MEMBER(name, item, part == PART_USER ? NULL : setup_part(live, part)) {
            const json_t *wish = setup_find(wished, part, name);
            g_autofree char *what = setup_describe_item(part, name);
            if (!wish && !g_str_equal(name, ROOT))
                omit(export, "%s", what);
            FOR_EACH_MEMBER(setting, value, wish ? item : NULL)
                if (*json_string_value(value) && is_missed(part, name, setting, wish))
                    omit(export, "%s: %s is %s", what, setting, json_string_value(value));
        }
    g_autofree char *users =
        item_marked(setup_find(live, PART_FACTS, SLURM_CONF), "ByPartition user");
    if (*users)
        omit(export, "the associations for one partition alone, of %s", users);
}

static json_t *without_decisions(const json_t *live, const Decisions *decisions, Instant now)
{
    json_t *plain = json_deep_copy(live);
    g_autoptr(GTimeZone) zone = calendar_zone(NULL);
    FOR_EACH(const Grant, grant, decisions->grants) {
        if (grant_state(grant, date_of(now, zone)) != GRANT_GRANTED)
            continue;
        g_autofree char *user = g_strconcat(grant->user, " ", NULL);
        item_set(setup_find(plain, PART_QOS, grant->qos), "NeedsGrant", "true");
        FOR_EACH_MEMBER(name, member, setup_part(plain, PART_MEMBER))
            if (g_str_has_prefix(name, user))
                item_mark(member, "QOS", grant->qos, false);
    }
    FOR_EACH(const UserHours, top_up, decisions->top_ups)
        item_set(setup_find(plain, PART_USER, top_up->user), "TopUp", "%.10g",
                 decisions_top_up(decisions, top_up->user));
    return plain;
}

Export slurm_export(const json_t *live, const Decisions *decisions, Instant now)
{
    g_autoptr(json_t) plain = without_decisions(live, decisions, now);
    Export export = {transcribe_setup(plain, NULL)};
    make_valid(&export);
    if (!export.policy)
        return export;
    g_autoptr(json_t) wished = slurm_wishes(export.policy, decisions, now, live);
    leave_differences_alone(&export, live, wished);
    list_the_rest(&export, live, wished);
    return export;
}

Policy *slurm_live_policy(const json_t *live, const Policy *own)
{
    g_auto(Export) export = {transcribe_setup(live, own)};
    make_valid(&export);
    return g_steal_pointer(&export.policy);
}

void export_clear(Export *export)
{
    g_string_free(export->text, TRUE);
    g_clear_pointer(&export->policy, policy_destroy);
    g_strfreev(export->omissions);
}
