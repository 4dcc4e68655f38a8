#include "text/policy_text.h"

#include "base/foreach.h"
#include "base/size.h"
#include "base/string_pool.h"
#include "reservations/funding.h"
#include "sched/sched.h"

#include <inttypes.h>

typedef struct {
    const Policy *policy;
    Language language;
    StringPool *strings;
    json_t *sections, *section;
    const Viewer *viewer;
    const Policy *live;
} PolicyText;

#define say(guide, english) translate((guide)->language, english)
#define words(guide, format, ...) pool_printf((guide)->strings, say(guide, format), ##__VA_ARGS__)
#define tell(guide, ...) add_paragraph(guide, words(guide, __VA_ARGS__))
#define head(guide, ...) add_row(guide, (guide)->language, (const char *[]){__VA_ARGS__, NULL})
#define tabulate(guide, ...) add_row(guide, ENGLISH, (const char *[]){__VA_ARGS__, NULL})

static void begin(PolicyText *guide, const char *title)
{
    guide->section = json_pack("{ss s[] s[]}", "title", say(guide, title), "paragraphs", "table");
    json_array_append_new(guide->sections, guide->section);
}

static void add_paragraph(const PolicyText *guide, const char *text)
{
    json_array_append_new(json_object_get(guide->section, "paragraphs"), json_of_text(text));
}

static void add_row(const PolicyText *guide, Language language, const char *const *cells)
{
    json_t *row = json_array();
    for (; *cells; cells++)
        json_array_append_new(row, json_of_text(translate(language, *cells)));
    json_array_append_new(json_object_get(guide->section, "table"), row);
}

static const char *count(const PolicyText *guide, int64_t number, const char *one, const char *many)
{
    return words(guide, "%" PRId64 " %s", number, say(guide, number == 1 ? one : many));
}

static const char *figure(const PolicyText *guide, double number)
{
    char *text = g_strdup_printf("%g", number);
    return pool_keep(guide->strings, g_strdelimit(text, ".", *say(guide, ".")));
}

static const char *length(const PolicyText *guide, Duration duration)
{
    return duration >= UNLIMITED    ? say(guide, "no limit")
           : duration % DAY == 0    ? count(guide, duration / DAY, "day", "days")
           : duration % HOUR == 0   ? count(guide, duration / HOUR, "hour", "hours")
           : duration % MINUTE == 0 ? count(guide, duration / MINUTE, "minute", "minutes")
                                    : count(guide, duration / SECOND, "second", "seconds");
}

/* What Slurm does not enforce or measure is not promised. */
static bool is_local(const PolicyText *guide)
{
    return guide->policy->engine == ENGINE_LOCAL;
}

static const char *join(const PolicyText *guide, const char *list, const char *item)
{
    return *list ? words(guide, "%s, %s", list, item) : item;
}

static const char *names(const PolicyText *guide, const GPtrArray *list, const char *if_none)
{
    const char *text = "";
    for (guint i = 0; list && i < list->len; i++)
        text = join(guide, text, list->pdata[i]);
    return *text ? text : if_none;
}

static const char *amount(const PolicyText *guide, Resource resource, int64_t number)
{
    if (resource == RESOURCE_MEMORY)
        return words(guide, "%s of memory", pool_keep(guide->strings, size_format(number)));
    return resource == RESOURCE_CPUS   ? count(guide, number, "CPU", "CPUs")
           : resource == RESOURCE_GPUS ? count(guide, number, "GPU", "GPUs")
                                       : count(guide, number, "running job", "running jobs");
}

static const char *amounts(const PolicyText *guide, Resources size)
{
    const char *text = join(guide, amount(guide, RESOURCE_CPUS, size.cpus),
                            amount(guide, RESOURCE_MEMORY, size.memory));
    return size.gpus ? join(guide, text, amount(guide, RESOURCE_GPUS, size.gpus)) : text;
}

static const char *describe_access(const PolicyText *guide, const Partition *partition)
{
    const char *text = names(guide, partition->accounts, say(guide, "everyone"));
    const Partition *live = name_table_find(&guide->live->partitions, partition->name);
    if (live && live->denied_accounts)
        text = words(guide, "%s except %s", text,
                     pool_keep(guide->strings, g_strjoinv(", ", live->denied_accounts)));
    if (live && live->unix_groups)
        text = words(guide, "%s, if in Unix group %s", text,
                     pool_keep(guide->strings, g_strjoinv(say(guide, " or "), live->unix_groups)));
    return text;
}

static void describe_machines(PolicyText *guide)
{
    const Policy *policy = guide->policy;
    begin(guide, "Machines");
    FOR_EACH(const Node, node, policy->nodes.all) {
        const char *types = "";
        for (int group = 0; group < node->gpu_group_count; group++)
            if (node_group_type(node, group))
                types = join(guide, types,
                             words(guide, "%d %s", gpu_set_count(node->gpu_groups[group]),
                                   node_group_type(node, group)));
        const Resources *keep = is_local(guide) ? &node->keep_per_gpu : &(Resources){0};
        tell(guide, "%s has %s%s.%s%s", node->name, amounts(guide, node->machine.size),
             *types ? words(guide, " (%s)", types) : "",
             keep->cpus || keep->memory
                 ? words(guide, " Each job leaves %s for each GPU that stays free.",
                         amounts(guide, *keep))
                 : "",
             node->fence_gpus && is_local(guide) ? say(guide, " Only jobs can open its GPUs.")
                                                 : "");
    }
    tell(guide, "A job goes to partition %s unless it names another with `--partition`.",
         policy->default_partition->name);
    head(guide, "Partition", "GPUs", "Time without `--time`", "Longest time",
         "Memory per CPU without `--mem`", "Open to");
    FOR_EACH(const Partition, partition, policy->partitions.all)
        tabulate(guide, partition->name, say(guide, partition->has_gpus ? "yes" : "no"),
                 partition->default_time ? length(guide, partition->default_time)
                                         : say(guide, "the longest allowed"),
                 length(guide, partition->max_time),
                 pool_keep(guide->strings, size_format(partition_memory_per_cpu(
                                               partition, partition->nodes->pdata[0]))),
                 describe_access(guide, partition));
}

static const char *describe_caps(const PolicyText *guide, const Qos *qos)
{
    const char *caps = "";
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (qos->per_user[resource] != NO_CAP)
            caps = join(guide, caps, amount(guide, resource, qos->per_user[resource]));
    return *caps ? caps : say(guide, "no cap");
}

static void describe_limits(PolicyText *guide)
{
    const Policy *policy = guide->policy;
    begin(guide, "Limits");
    tell(guide,
         "A job runs under QoS %s unless it names another with `--qos`. A job that would take you "
         "over a cap waits for your earlier ones. At its time limit a job gets SIGTERM, and %s "
         "later SIGKILL.%s",
         policy->default_qos->name, length(guide, policy->kill_wait),
         is_local(guide) ? say(guide, " One that needs more memory than it asked for is ended.")
                         : "");
    head(guide, "QoS", "Longest time", "Each user's jobs at once", "Notes");
    FOR_EACH(const Qos, qos, policy->qos.all) {
        const char *notes =
            qos->needs_grant ? say(guide, "ask for it with `fatia grant request`") : "";
        if (qos->priority > policy->default_qos->priority &&
            policy->priority.order == ORDER_MULTIFACTOR && policy->priority.weights.qos > 0)
            notes = join(guide, notes, say(guide, "higher priority"));
        if (qos->usage_factor != 1)
            notes = join(guide, notes,
                         qos->usage_factor == 0
                             ? say(guide, "free")
                             : words(guide, "charged %s times", figure(guide, qos->usage_factor)));
        tabulate(guide, qos->name, length(guide, qos->max_time), describe_caps(guide, qos), notes);
    }
    if (policy_has_quotas(policy))
        tell(guide,
             "Some users have a quota of GPU-hours, which CPUs and memory draw on too, by their "
             "prices. Their jobs start only if the whole time limit fits in what is left; "
             "`fatia quota` shows that.");
}

static void describe_charges(PolicyText *guide)
{
    const Policy *policy = guide->policy;
    const Billing *billing = &guide->live->billing;
    const Node *node = policy->default_partition->nodes->pdata[0];
    Resources example = {MIN(4, node->machine.size.cpus), MIN(16 * GIB, node->machine.size.memory),
                         MIN(1, node->machine.size.gpus)};
    begin(guide, "What a job costs");
    tell(guide,
         "You are charged for what a job holds while it runs, whether it uses that or not. In "
         "points an hour, a CPU costs %s, a GPU %s, and a GB of memory %s. So an hour with %s "
         "costs %s. `fatia cost` prices a job beforehand, and `fatia job ID` shows what it really "
         "used.",
         figure(guide, billing->cpu), figure(guide, billing->gpu),
         figure(guide, billing->memory_gb), amounts(guide, example),
         figure(guide, resources_cost(&example, billing)));
    if (billing->rule == BILL_DEAREST)
        tell(guide, "A job pays only for the dearest of its GPUs, CPUs and memory.");
    if (billing->rule == BILL_DEAREST_AND_GPUS)
        tell(guide, "A job pays for its GPUs, and for the dearer of its CPUs and memory.");
    if (policy_has_other_rates(guide->live))
        tell(guide, "Some partitions or types of GPU have other rates, which `fatia cost` shows.");
    tell(guide, "Past use fades: it counts half as much after %s.",
         length(guide, policy->fairshare.half_life));
}

static void describe_priority(PolicyText *guide)
{
    static const char *const factors[] = {
        [ALGORITHM_GROUP_FIRST] = "The group that has used least of its share comes first, and "
                                  "within it the member who has. 0.5 is exactly one's share.",
        [ALGORITHM_DEPTH_OBLIVIOUS] =
            "It is 1 with no recent use, 0.5 when you and your group have used "
            "exactly your shares, and less after more.",
        [ALGORITHM_FAIR_TREE] = "It is a rank: everyone in a group that has used less of its share "
                                "comes before everyone in one that has used more.",
        [ALGORITHM_CLASSIC] = "It falls from 1 with your own recent use and your group's.",
    };
    const Policy *policy = guide->policy;
    bool is_applied_as_fair_tree =
        !is_local(guide) && policy->fairshare.algorithm == ALGORITHM_GROUP_FIRST;
    Factors in_force = is_local(guide) ? policy_weights(policy) : policy->priority.weights;
    const Factors *weights = &in_force;
    const struct {
        double weight;
        const char *meaning;
    } terms[] = {
        {weights->fairshare, say(guide, "Your fair-share factor")},
        {weights->qos, say(guide, "The job's QoS, against the highest")},
        {weights->age,
         words(guide, "How long it has waited, up to %s", length(guide, policy->priority.max_age))},
        {weights->size, say(guide, "Its size")},
    };
    tell(guide,
         "The job with the highest priority goes first. That is a sum of terms, each from 0 to 1 "
         "times its weight.");
    if (weights->fairshare > 0)
        tell(guide, "`fatia share` shows your fair-share factor. %s",
             say(guide, factors[is_applied_as_fair_tree ? ALGORITHM_FAIR_TREE
                                                        : policy->fairshare.algorithm]));
    if (weights->fairshare + weights->qos + weights->age + weights->size > 0)
        head(guide, "Term", "Weight");
    for (size_t i = 0; i < G_N_ELEMENTS(terms); i++)
        if (terms[i].weight > 0)
            tabulate(guide, terms[i].meaning, words(guide, "%.12g", terms[i].weight));
}

static void describe_order(PolicyText *guide)
{
    const Policy *policy = guide->policy;
    int64_t depth = policy->priority.backfill_depth;
    begin(guide, "Who goes first");
    if (policy->priority.order == ORDER_FIFO)
        tell(guide, "Jobs go in the order that they were submitted.");
    else
        describe_priority(guide);
    begin(guide, "While a job waits");
    if (depth == 0 && is_local(guide))
        tell(guide, "No job passes one that is waiting ahead of it.");
    else
        tell(guide,
             "A job may start out of turn if that delays %s, so a short `--time` often starts "
             "sooner.",
             !is_local(guide) ? say(guide, "no job that Slurm has planned")
             : depth == 1
                 ? say(guide, "not the first that waits")
                 : words(guide, "none of the first %s that wait", figure(guide, (double)depth)));
    if (policy_makes_promises(policy) && is_local(guide))
        tell(guide,
             "Nobody waits for ever: once a job has been your oldest for %s, it gets a start "
             "that others cannot delay. A group holds one such promise at a time, and waits longer "
             "for "
             "the next after a larger job.",
             length(guide, policy->priority.promise_after));
    tell(guide, "`fatia why ID` says why a job waits, and `fatia when ID` for how long.");
}

static void list_groups(PolicyText *guide, const Association *above)
{
    FOR_EACH(const Association, at, above->children) {
        const Account *account =
            at->user ? NULL : name_table_find(&guide->policy->accounts, at->account);
        if (!account)
            continue;
        if (!viewer_sees_account(guide->viewer, account->name)) {
            list_groups(guide, at);
            continue;
        }
        const char *notes = account->parent ? words(guide, "part of %s", account->parent) : "";
        if (account->is_project)
            notes =
                join(guide, notes, words(guide, "a project: use `--account=%s`", account->name));
        if (account->ends)
            notes = join(
                guide, notes,
                words(guide, "ends on %s", pool_keep(guide->strings, date_format(account->ends))));
        tabulate(guide, account->name,
                 association_uses_parent_share(at)
                     ? say(guide, "its parent's")
                     : words(guide, "%s%%", figure(guide, round(1e4 * at->share) / 100)),
                 names(guide, policy_managers_of(guide->policy, account->name), ""), notes);
        list_groups(guide, at);
    }
}

static void describe_groups(PolicyText *guide, const Decisions *decisions, Instant now)
{
    const Policy *policy = guide->policy;
    begin(guide, "Groups and their shares");
    tell(guide,
         "A share is not a limit: it counts only when jobs compete. %s `fatia whoami` shows your "
         "own terms.",
         policy->unknown_users == UNKNOWN_USERS_REFUSE
             ? say(guide, "You need an account here to submit; ask an admin.")
             : say(guide, "Anyone who is in no group gets one share of their own."));
    if (policy->accounts.all->len == 0)
        return;
    g_autoptr(Sched) sched = sched_create(policy, decisions, 0);
    head(guide, "Group", "Share of the site", "Managers", "Notes");
    list_groups(guide, sched_shares(sched, now));
}

static void describe_reservations(PolicyText *guide)
{
    const Policy *policy = guide->policy;
    Duration latest = policy->reservations.latest_end;
    begin(guide, "Reservations");
    tell(
        guide,
        "Everyone shares all the hardware, but a group may reserve what it funded, with `fatia "
        "reservation request`. A manager of each funder and an admin must approve. Ask %s ahead. A "
        "reservation lasts at least %s, and %s; it can be renewed.",
        length(guide, policy->reservations.notice), length(guide, policy->reservations.min_length),
        latest == END_OF_NEXT_MONTH ? say(guide, "at most to the end of the month after it starts")
                                    : words(guide, "at most %s", length(guide, latest)));
    if (policy->reservations.underuse.below > 0)
        tell(guide,
             "If it is used less than %s over %s, its holders are told, and %s later the admins "
             "may revoke it.",
             pool_percent(guide->strings, policy->reservations.underuse.below),
             length(guide, policy->reservations.underuse.over),
             length(guide, policy->reservations.underuse.grace));
    head(guide, "Hardware", "GPUs", "CPUs", "Funded by");
    FOR_EACH(const Funding, funding, policy->funding) {
        bool is_shown = false;
        FOR_EACH(const char, funder, funding->by)
            is_shown |= viewer_sees_account(guide->viewer, funder);
        if (!is_shown)
            continue;
        Resources size = funding_size(policy, funding);
        tabulate(guide,
                 funding->node ? funding->node : words(guide, "partition %s", funding->partition),
                 words(guide, "%" PRId64, size.gpus), words(guide, "%" PRId64, size.cpus),
                 names(guide, funding->by, ""));
    }
}

static void describe_alerts(PolicyText *guide)
{
    const Policy *policy = guide->policy;
    StringPool *strings = guide->strings;
    const char *signs =
        is_local(guide) ? say(guide, "nears its memory limit") : say(guide, "is preempted");
    if (is_local(guide) && policy->alerts.stalled.over < UNLIMITED)
        signs =
            join(guide, signs,
                 words(guide, "does nothing for %s", length(guide, policy->alerts.stalled.over)));
    if (policy->alerts.near_time_limit > 0 && policy->alerts.near_time_limit < 1)
        signs = join(guide, signs,
                     words(guide, "has used %s of its time",
                           pool_percent(strings, policy->alerts.near_time_limit)));
    if (is_local(guide) && policy->alerts.idle_gpu.below > 0 &&
        policy->alerts.idle_gpu.over < UNLIMITED)
        signs = join(guide, signs,
                     words(guide, "keeps a GPU under %s busy for %s",
                           pool_percent(strings, policy->alerts.idle_gpu.below),
                           length(guide, policy->alerts.idle_gpu.over)));
    begin(guide, "Alerts");
    tell(guide,
         "You are told when a job %s, or fails. An alert never cancels a job. `fatia alerts` lists "
         "yours%s.",
         signs,
         policy->alerts.mail.url
             ? say(guide, ", and warnings are mailed too; for mail about a job's start or "
                          "end, use `--mail-type`")
             : "");
    if (policy->admins->len > 0)
        tell(guide, "For help, ask an admin: %s.", names(guide, policy->admins, ""));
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
    PolicyText guide = {policy, language, strings, json_array(), .viewer = viewer, .live = live};
    if (!(viewer_hidden(viewer) & (PRIVATE_NODES | PRIVATE_PARTITIONS)))
        describe_machines(&guide);
    describe_limits(&guide);
    describe_charges(&guide);
    describe_order(&guide);
    describe_groups(&guide, decisions, now);
    if (policy->funding->len > 0)
        describe_reservations(&guide);
    describe_alerts(&guide);
    FOR_EACH_JSON(section, guide.sections)
        drop_empty_columns(json_object_get(section, "table"));
    return guide.sections;
}
