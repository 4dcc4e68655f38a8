/* Each English text here is also the key of its row in translations.c. */
#include "text/policy_text.h"

#include "base/foreach.h"
#include "base/size.h"
#include "base/string_pool.h"
#include "reservations/funding.h"
#include "sched/sched.h"

#include <inttypes.h>

typedef struct {
    const Policy *policy, *live;
    const Viewer *viewer;
    Language language;
    StringPool *strings;
    json_t *sections, *section;
} PolicyText;

#define translated(text, english) translate((text)->language, english)
#define phrase(text, format, ...)                                                                  \
    pool_printf((text)->strings, translated(text, format), ##__VA_ARGS__)
#define paragraph(text, ...)                                                                       \
    json_array_append_new(json_object_get((text)->section, "paragraphs"),                          \
                          json_of_text(phrase(text, __VA_ARGS__)))
#define add_item(text, list, ...) (*(list) = join(text, *(list), phrase(text, __VA_ARGS__)))
#define add_headings(text, ...) add_row(text, (text)->language, (const char *[]){__VA_ARGS__, NULL})
#define add_cells(text, ...) add_row(text, ENGLISH, (const char *[]){__VA_ARGS__, NULL})

static void begin_section(PolicyText *text, const char *title)
{
    text->section =
        json_pack("{ss s[] s[]}", "title", translated(text, title), "paragraphs", "table");
    json_array_append_new(text->sections, text->section);
}

static void add_row(const PolicyText *text, Language language, const char *const *cells)
{
    json_t *row = json_array();
    for (; *cells; cells++)
        json_array_append_new(row, json_of_text(translate(language, *cells)));
    json_array_append_new(json_object_get(text->section, "table"), row);
}

static const char *count(const PolicyText *text, int64_t number, const char *one, const char *many)
{
    return phrase(text, "%" PRId64 " %s", number, translated(text, number == 1 ? one : many));
}

static const char *decimal(const PolicyText *text, double number)
{
    char *digits = g_strdup_printf("%g", number);
    return pool_keep(text->strings, g_strdelimit(digits, ".", *translated(text, ".")));
}

static const char *period(const PolicyText *text, Duration duration)
{
    if (duration >= UNLIMITED)
        return translated(text, "no limit");
    if (duration % DAY == 0)
        return count(text, duration / DAY, "day", "days");
    if (duration % HOUR == 0)
        return count(text, duration / HOUR, "hour", "hours");
    if (duration % MINUTE == 0)
        return count(text, duration / MINUTE, "minute", "minutes");
    return count(text, duration / SECOND, "second", "seconds");
}

/* Returns whether Fatia runs the jobs. The text must not promise what Slurm does not enforce. */
static bool is_local(const PolicyText *text)
{
    return text->policy->engine == ENGINE_LOCAL;
}

static const char *join(const PolicyText *text, const char *list, const char *item)
{
    return *list ? phrase(text, "%s, %s", list, item) : item;
}

static const char *names(const PolicyText *text, const GPtrArray *items, const char *if_none)
{
    const char *list = "";
    for (guint i = 0; items && i < items->len; i++)
        list = join(text, list, items->pdata[i]);
    return *list ? list : if_none;
}

static const char *amount(const PolicyText *text, Resource resource, int64_t number)
{
    if (resource == RESOURCE_MEMORY)
        return phrase(text, "%s of memory", pool_keep(text->strings, size_format(number)));
    if (resource == RESOURCE_JOBS)
        return count(text, number, "running job", "running jobs");
    return resource == RESOURCE_CPUS ? count(text, number, "CPU", "CPUs")
                                     : count(text, number, "GPU", "GPUs");
}

static const char *amounts(const PolicyText *text, Resources size)
{
    const char *list = join(text, amount(text, RESOURCE_CPUS, size.cpus),
                            amount(text, RESOURCE_MEMORY, size.memory));
    return size.gpus ? join(text, list, amount(text, RESOURCE_GPUS, size.gpus)) : list;
}

static const char *describe_access(const PolicyText *text, const Partition *partition)
{
    const char *list = names(text, partition->accounts, translated(text, "everyone"));
    const Partition *live = name_table_find(&text->live->partitions, partition->name);
    if (live && live->denied_accounts)
        list = phrase(text, "%s except %s", list,
                      pool_keep(text->strings, g_strjoinv(", ", live->denied_accounts)));
    if (live && live->unix_groups)
        list = phrase(
            text, "%s, if in Unix group %s", list,
            pool_keep(text->strings, g_strjoinv(translated(text, " or "), live->unix_groups)));
    return list;
}

static void describe_machines(PolicyText *text)
{
    const Policy *policy = text->policy;
    begin_section(text, "Machines");
    FOR_EACH(const Node, node, policy->nodes.all) {
        const char *types = "";
        for (int group = 0; group < node->gpu_group_count; group++)
            if (node_group_type(node, group))
                add_item(text, &types, "%d %s", gpu_set_count(node->gpu_groups[group]),
                         node_group_type(node, group));
        bool keeps = is_local(text) && (node->keep_per_gpu.cpus || node->keep_per_gpu.memory);
        const char *kept = phrase(text, " Each job leaves %s for each GPU that stays free.",
                                  amounts(text, node->keep_per_gpu));
        const char *fenced = translated(text, " Only jobs can open its GPUs.");
        paragraph(text, "%s has %s%s.%s%s", node->name, amounts(text, node->machine.size),
                  *types ? phrase(text, " (%s)", types) : "", keeps ? kept : "",
                  node->fence_gpus && is_local(text) ? fenced : "");
    }
    paragraph(text, "A job goes to partition %s unless it names another with `--partition`.",
              policy->default_partition->name);
    add_headings(text, "Partition", "GPUs", "Time without `--time`", "Longest time",
                 "Memory per CPU without `--mem`", "Open to");
    FOR_EACH(const Partition, partition, policy->partitions.all)
        add_cells(text, partition->name, translated(text, partition->has_gpus ? "yes" : "no"),
                  partition->default_time ? period(text, partition->default_time)
                                          : translated(text, "the longest allowed"),
                  period(text, partition->max_time),
                  pool_keep(text->strings, size_format(partition_memory_per_cpu(
                                               partition, partition->nodes->pdata[0]))),
                  describe_access(text, partition));
}

static const char *describe_caps(const PolicyText *text, const Qos *qos)
{
    const char *caps = "";
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (qos->per_user[resource] != NO_CAP)
            caps = join(text, caps, amount(text, resource, qos->per_user[resource]));
    return *caps ? caps : translated(text, "no cap");
}

static void describe_limits(PolicyText *text)
{
    const Policy *policy = text->policy;
    begin_section(text, "Limits");
    paragraph(text,
              "A job runs under QoS %s unless it names another with `--qos`. A job that would take "
              "you over a cap waits for your earlier ones. At its time limit a job gets SIGTERM, "
              "and %s later SIGKILL.%s",
              policy->default_qos->name, period(text, policy->kill_wait),
              is_local(text)
                  ? translated(text, " One that needs more memory than it asked for is ended.")
                  : "");
    add_headings(text, "QoS", "Longest time", "Each user's jobs at once", "Notes");
    FOR_EACH(const Qos, qos, policy->qos.all) {
        const char *notes =
            qos->needs_grant ? translated(text, "ask for it with `fatia grant request`") : "";
        if (qos->priority > policy->default_qos->priority &&
            policy->priority.order == ORDER_MULTIFACTOR && policy->priority.weights.qos > 0)
            add_item(text, &notes, "higher priority");
        if (qos->usage_factor == 0)
            add_item(text, &notes, "free");
        else if (qos->usage_factor != 1)
            add_item(text, &notes, "charged %s times", decimal(text, qos->usage_factor));
        add_cells(text, qos->name, period(text, qos->max_time), describe_caps(text, qos), notes);
    }
    if (policy_has_quotas(policy))
        paragraph(text, "Some users have a quota of GPU-hours, which CPUs and memory also use up, "
                        "at their prices. Their jobs start only if the whole time limit fits in "
                        "what is left; `fatia quota` shows that.");
}

static void describe_charges(PolicyText *text)
{
    const Policy *policy = text->policy;
    const Billing *billing = &text->live->billing;
    const Node *node = policy->default_partition->nodes->pdata[0];
    Resources example = {MIN(4, node->machine.size.cpus), MIN(16 * GIB, node->machine.size.memory),
                         MIN(1, node->machine.size.gpus)};
    begin_section(text, "What a job costs");
    paragraph(
        text,
        "You are charged for what a job holds while it runs, whether it uses that or not. In "
        "points an hour, a CPU costs %s, a GPU %s, and a GB of memory %s. So an hour with %s costs "
        "%s. `fatia cost` prices a job beforehand, and `fatia job ID` shows what it really used.",
        decimal(text, billing->cpu), decimal(text, billing->gpu), decimal(text, billing->memory_gb),
        amounts(text, example), decimal(text, resources_cost(&example, billing)));
    if (billing->rule == BILL_MAX)
        paragraph(text, "A job pays only for the most expensive of its GPUs, CPUs and memory.");
    if (billing->rule == BILL_MAX_AND_GPUS)
        paragraph(text,
                  "A job pays for its GPUs, and for the more expensive of its CPUs and memory.");
    if (policy_has_other_rates(text->live))
        paragraph(text,
                  "Some partitions or types of GPU have other rates, which `fatia cost` shows.");
    paragraph(text, "Past use fades: it counts half as much after %s.",
              period(text, policy->fairshare.half_life));
}

static void describe_priority(PolicyText *text)
{
    static const char *const factors[] = {
        [ALGORITHM_GROUP_FIRST] =
            "The group that has used least of its share comes first, and within it the member who "
            "has used least. 0.5 is exactly one's share.",
        [ALGORITHM_DEPTH_OBLIVIOUS] = "It is 1 with no recent use, 0.5 when you and your group "
                                      "have used exactly your shares, and less after more.",
        [ALGORITHM_FAIR_TREE] = "It is a rank: everyone in a group that has used less of its share "
                                "comes before everyone in one that has used more.",
        [ALGORITHM_CLASSIC] = "It falls from 1 with your own recent use and your group's.",
    };
    const Policy *policy = text->policy;
    bool is_applied_as_fair_tree =
        !is_local(text) && policy->fairshare.algorithm == ALGORITHM_GROUP_FIRST;
    Factors weights = is_local(text) ? policy_weights(policy) : policy->priority.weights;
    const struct {
        double weight;
        const char *meaning;
    } terms[] = {
        {weights.fairshare, translated(text, "Your fair-share factor")},
        {weights.qos, translated(text, "The job's QoS, against the highest")},
        {weights.age,
         phrase(text, "How long it has waited, up to %s", period(text, policy->priority.max_age))},
        {weights.size, translated(text, "Its size")},
    };
    paragraph(text, "The job with the highest priority goes first. That is a sum of terms, each "
                    "from 0 to 1 times its weight.");
    if (weights.fairshare > 0)
        paragraph(text, "`fatia share` shows your fair-share factor. %s",
                  translated(text, factors[is_applied_as_fair_tree ? ALGORITHM_FAIR_TREE
                                                                   : policy->fairshare.algorithm]));
    if (weights.fairshare + weights.qos + weights.age + weights.size > 0)
        add_headings(text, "Term", "Weight");
    for (size_t i = 0; i < G_N_ELEMENTS(terms); i++)
        if (terms[i].weight > 0)
            add_cells(text, terms[i].meaning, phrase(text, "%.12g", terms[i].weight));
}

static void describe_order(PolicyText *text)
{
    const Policy *policy = text->policy;
    int64_t depth = policy->priority.backfill_depth;
    begin_section(text, "Who goes first");
    if (policy->priority.order == ORDER_FIFO)
        paragraph(text, "Jobs go in the order that they were submitted.");
    else
        describe_priority(text);
    begin_section(text, "While a job waits");
    const char *protected =
        depth == 1 ? translated(text, "the first waiting job")
                   : phrase(text, "any of the first %s waiting jobs", decimal(text, (double)depth));
    if (depth == 0 && is_local(text))
        paragraph(text, "No job passes one that is waiting ahead of it.");
    else
        paragraph(text,
                  "A job may start out of turn if that does not delay %s, so a short `--time` "
                  "often starts sooner.",
                  is_local(text) ? protected : translated(text, "any job that Slurm has planned"));
    if (policy_makes_promises(policy) && is_local(text))
        paragraph(text,
                  "Nobody waits for ever: once a job has been your oldest for %s, it gets a start "
                  "that others cannot delay. A group holds one such promise at a time, and waits "
                  "longer for the next after a larger job.",
                  period(text, policy->priority.promise_after));
    paragraph(text, "`fatia why ID` says why a job waits, and `fatia when ID` for how long.");
}

static void list_groups(PolicyText *text, const Association *above)
{
    FOR_EACH(const Association, at, above->children) {
        const Account *account =
            at->user ? NULL : name_table_find(&text->policy->accounts, at->account);
        if (!account)
            continue;
        if (!viewer_sees_account(text->viewer, account->name)) {
            list_groups(text, at);
            continue;
        }
        const char *notes = account->parent ? phrase(text, "part of %s", account->parent) : "";
        if (account->is_project)
            add_item(text, &notes, "a project: use `--account=%s`", account->name);
        if (account->ends)
            add_item(text, &notes, "ends on %s",
                     pool_keep(text->strings, date_format(account->ends)));
        add_cells(text, account->name,
                  association_uses_parent_share(at)
                      ? translated(text, "its parent's")
                      : phrase(text, "%s%%", decimal(text, round(1e4 * at->share) / 100)),
                  names(text, policy_managers_of(text->policy, account->name), ""), notes);
        list_groups(text, at);
    }
}

static void describe_groups(PolicyText *text, const Decisions *decisions, Instant now)
{
    const Policy *policy = text->policy;
    begin_section(text, "Groups and their shares");
    paragraph(text,
              "A share is not a limit: it counts only when jobs compete. %s `fatia whoami` shows "
              "what applies to you.",
              policy->unknown_users == UNKNOWN_USERS_REFUSE
                  ? translated(text, "You need an account here to submit; ask an admin.")
                  : translated(text, "Anyone who is in no group gets one share of their own."));
    if (policy->accounts.all->len == 0)
        return;
    g_autoptr(Sched) sched = sched_create(policy, decisions, 0);
    add_headings(text, "Group", "Share of the site", "Managers", "Notes");
    list_groups(text, sched_shares(sched, now));
}

static void describe_reservations(PolicyText *text)
{
    const Policy *policy = text->policy;
    Duration latest = policy->reservations.latest_end;
    begin_section(text, "Reservations");
    paragraph(text,
              "Everyone shares all the hardware, but a group may reserve what it funded, with "
              "`fatia reservation request`. A manager of each funder and an admin must approve. "
              "Ask %s ahead. A reservation lasts at least %s, and %s; it can be renewed.",
              period(text, policy->reservations.notice),
              period(text, policy->reservations.min_length),
              latest == END_OF_NEXT_MONTH
                  ? translated(text, "at most to the end of the month after it starts")
                  : phrase(text, "at most %s", period(text, latest)));
    if (policy->reservations.underuse.below > 0)
        paragraph(text,
                  "If it is used less than %s over %s, its holders are warned, and %s later the "
                  "admins may revoke it.",
                  pool_percent(text->strings, policy->reservations.underuse.below),
                  period(text, policy->reservations.underuse.over),
                  period(text, policy->reservations.underuse.grace));
    add_headings(text, "Hardware", "GPUs", "CPUs", "Funded by");
    FOR_EACH(const Funding, funding, policy->funding) {
        bool is_shown = false;
        FOR_EACH(const char, funder, funding->by)
            is_shown |= viewer_sees_account(text->viewer, funder);
        if (!is_shown)
            continue;
        Resources size = funding_size(policy, funding);
        add_cells(text,
                  funding->node ? funding->node : phrase(text, "partition %s", funding->partition),
                  phrase(text, "%" PRId64, size.gpus), phrase(text, "%" PRId64, size.cpus),
                  names(text, funding->by, ""));
    }
}

static void describe_alerts(PolicyText *text)
{
    const Policy *policy = text->policy;
    StringPool *strings = text->strings;
    const char *events =
        translated(text, is_local(text) ? "nears its memory limit" : "is preempted");
    if (is_local(text) && policy->alerts.stalled.over < UNLIMITED)
        add_item(text, &events, "does nothing for %s", period(text, policy->alerts.stalled.over));
    if (policy->alerts.near_time_limit > 0 && policy->alerts.near_time_limit < 1)
        add_item(text, &events, "has used %s of its time",
                 pool_percent(strings, policy->alerts.near_time_limit));
    if (is_local(text) && policy->alerts.idle_gpu.below > 0 &&
        policy->alerts.idle_gpu.over < UNLIMITED)
        add_item(text, &events, "keeps a GPU under %s busy for %s",
                 pool_percent(strings, policy->alerts.idle_gpu.below),
                 period(text, policy->alerts.idle_gpu.over));
    const char *mail =
        ", and warnings are mailed too; for mail about a job's start or end, use `--mail-type`";
    begin_section(text, "Alerts");
    paragraph(text,
              "You get an alert when a job %s, or fails. An alert never cancels a job. `fatia "
              "alerts` lists yours%s.",
              events, policy->alerts.mail.url ? translated(text, mail) : "");
    if (policy->admins->len > 0)
        paragraph(text, "For help, ask an admin: %s.", names(text, policy->admins, ""));
}

static void drop_empty_columns(json_t *table)
{
    for (size_t column = json_array_size(json_array_get(table, 0)); column-- > 0;) {
        bool is_empty = true;
        FOR_EACH_JSON(row, table)
            is_empty &= row_index == 0 || json_string_length(json_array_get(row, column)) == 0;
        for (size_t i = 0; is_empty && i < json_array_size(table); i++)
            json_array_remove(json_array_get(table, i), column);
    }
}

json_t *policy_text(const Policy *policy, const Policy *live, const Decisions *decisions,
                    const Viewer *viewer, Instant now, Language language)
{
    g_autoptr(StringPool) strings = string_pool_create();
    PolicyText text = {.policy = policy,
                       .live = live,
                       .viewer = viewer,
                       .language = language,
                       .strings = strings,
                       .sections = json_array()};
    if (!(viewer_hidden(viewer) & (PRIVATE_NODES | PRIVATE_PARTITIONS)))
        describe_machines(&text);
    describe_limits(&text);
    describe_charges(&text);
    describe_order(&text);
    describe_groups(&text, decisions, now);
    if (policy->funding->len > 0)
        describe_reservations(&text);
    describe_alerts(&text);
    FOR_EACH_JSON(section, text.sections)
        drop_empty_columns(json_object_get(section, "table"));
    return text.sections;
}
