#include "insight/guide.h"

#include "base/each.h"
#include "base/phrase.h"
#include "base/size.h"
#include "sched/pools.h"
#include "sched/sched.h"

#include <inttypes.h>

typedef struct {
    const Policy *policy;
    Phrases *phrases;
    json_t *sections, *section;
} Guide;

#define words(guide, ...) phrase((guide)->phrases, __VA_ARGS__)
#define tell(guide, ...) add_paragraph(guide, words(guide, __VA_ARGS__))
#define tabulate(guide, ...) add_row(guide, (const char *const[]){__VA_ARGS__, NULL})

static void begin(Guide *guide, const char *title)
{
    guide->section = json_pack("{ss s[] s[]}", "title", title, "paragraphs", "table");
    json_array_append_new(guide->sections, guide->section);
}

static void add_paragraph(const Guide *guide, const char *text)
{
    json_array_append_new(json_object_get(guide->section, "paragraphs"), json_of_text(text));
}

static void add_row(const Guide *guide, const char *const *cells)
{
    json_t *row = json_array();
    for (; *cells; cells++)
        json_array_append_new(row, json_of_text(*cells));
    json_array_append_new(json_object_get(guide->section, "table"), row);
}

/* "7 days", "90 minutes". */
static const char *length(const Guide *guide, Duration duration)
{
    Duration unit = duration % DAY == 0      ? DAY
                    : duration % HOUR == 0   ? HOUR
                    : duration % MINUTE == 0 ? MINUTE
                                             : SECOND;
    const char *noun = unit == DAY      ? "day"
                       : unit == HOUR   ? "hour"
                       : unit == MINUTE ? "minute"
                                        : "second";
    return duration >= UNLIMITED ? "no limit" : phrase_count(guide->phrases, duration / unit, noun);
}

static const char *join(const Guide *guide, const char *list, const char *item)
{
    return *list ? words(guide, "%s, %s", list, item) : item;
}

static const char *names(const Guide *guide, const GPtrArray *list, const char *if_none)
{
    const char *text = "";
    for (guint i = 0; list && i < list->len; i++)
        text = join(guide, text, list->pdata[i]);
    return *text ? text : if_none;
}

static const char *amounts(const Guide *guide, Resources resources)
{
    return phrase_keep(guide->phrases, resources_format(&resources));
}

static void describe_machines(Guide *guide)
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
        const Resources *keep = &node->keep_per_gpu;
        tell(guide, "%s has %s%s.%s%s", node->name, amounts(guide, node->machine.size),
             *types ? words(guide, " (%s)", types) : "",
             keep->cpus || keep->memory
                 ? words(guide, " Jobs without GPUs leave %s for each free GPU.",
                         amounts(guide, *keep))
                 : "",
             node->fence_gpus ? " Only jobs can open its GPUs." : "");
    }
    tell(guide, "A job goes to partition %s unless it names another with `--partition`.",
         policy->default_partition->name);
    tabulate(guide, "Partition", "GPUs", "Time without `--time`", "Longest time",
             "Memory per CPU without `--mem`", "Open to");
    FOR_EACH(const Partition, partition, policy->partitions.all)
        tabulate(guide, partition->name, partition->has_gpus ? "yes" : "no",
                 partition->default_time ? length(guide, partition->default_time)
                                         : "the longest allowed",
                 length(guide, partition->max_time),
                 phrase_keep(guide->phrases, size_format(partition_memory_per_cpu(
                                                 partition, partition->nodes->pdata[0]))),
                 names(guide, partition->accounts, "everyone"));
}

static const char *describe_caps(const Guide *guide, const Qos *qos)
{
    const char *caps = "";
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (qos->per_user[resource] != NO_CAP)
            caps = join(
                guide, caps,
                phrase_keep(guide->phrases, resource_format(resource, qos->per_user[resource])));
    return *caps ? caps : "no cap";
}

static void describe_limits(Guide *guide)
{
    const Policy *policy = guide->policy;
    begin(guide, "Limits");
    tell(guide,
         "A job runs under QoS %s unless it names another with `--qos`. A job that would take you "
         "over a cap waits for your earlier ones. At its time limit a job gets SIGTERM, and %s "
         "later "
         "SIGKILL. One that needs more memory than it asked for is ended.",
         policy->default_qos->name, length(guide, policy->kill_wait));
    tabulate(guide, "QoS", "Longest time", "Each user's jobs at once", "Notes");
    FOR_EACH(const Qos, qos, policy->qos.all) {
        const char *notes = qos->needs_grant ? "ask for it with `fatia grant request`" : "";
        if (qos->priority > policy->default_qos->priority &&
            policy->priority.order == ORDER_MULTIFACTOR && policy->priority.weights.qos > 0)
            notes = join(guide, notes, "higher priority");
        if (qos->usage_factor != 1)
            notes =
                join(guide, notes,
                     qos->usage_factor == 0 ? "free"
                                            : words(guide, "charged %g times", qos->usage_factor));
        tabulate(guide, qos->name, length(guide, qos->max_time), describe_caps(guide, qos), notes);
    }
    bool has_quotas = false;
    FOR_EACH(const User, user, policy->users.all)
        has_quotas |= user->quota.gpu_hours >= 0;
    if (has_quotas)
        tell(guide,
             "Some users have a quota of GPU-hours, which CPUs and memory draw on too, by their "
             "prices. Their jobs start only if the whole time limit fits in what is left; "
             "`fatia quota` shows that.");
}

static void describe_charges(Guide *guide)
{
    const Policy *policy = guide->policy;
    const Billing *billing = &policy->billing;
    const Node *node = policy->default_partition->nodes->pdata[0];
    Resources example = {MIN(4, node->machine.size.cpus), MIN(16 * GIB, node->machine.size.memory),
                         MIN(1, node->machine.size.gpus)};
    begin(guide, "What a job costs");
    tell(guide,
         "You are charged for what a job holds while it runs, whether it uses that or not. In "
         "points "
         "an hour, a CPU costs %g, a GPU %g, and a GB of memory %g. So an hour with %s costs %g. "
         "`fatia cost` prices a job beforehand, and `fatia job ID` shows what it really used.",
         billing->cpu, billing->gpu, billing->memory_gb, amounts(guide, example),
         resources_cost(&example, billing));
    tell(guide, "Past use fades: it counts half as much after %s.",
         length(guide, policy->fairshare.half_life));
}

static void describe_priority(Guide *guide)
{
    static const char *const factors[] = {
        [ALGORITHM_DEPTH_OBLIVIOUS] =
            "It is 1 with no recent use, 0.5 when you and your group have used "
            "exactly your shares, and less after more.",
        [ALGORITHM_FAIR_TREE] = "It is a rank: everyone in a group that has used less of its share "
                                "comes before everyone in one that has used more.",
        [ALGORITHM_CLASSIC] = "It falls from 1 with your own recent use and your group's.",
    };
    const Policy *policy = guide->policy;
    const Factors *weights = &policy->priority.weights;
    const struct {
        double weight;
        const char *meaning;
    } terms[] = {
        {weights->fairshare, "Your fair-share factor"},
        {weights->qos, "The job's QoS, against the highest"},
        {weights->age,
         words(guide, "How long it has waited, up to %s", length(guide, policy->priority.max_age))},
        {weights->size, "Its size"},
    };
    tell(guide,
         "The job with the highest priority goes first. That is a sum of terms, each from 0 to 1 "
         "times its weight.");
    if (weights->fairshare > 0)
        tell(guide, "`fatia share` shows your fair-share factor. %s",
             factors[policy->fairshare.algorithm]);
    if (weights->fairshare + weights->qos + weights->age + weights->size > 0)
        tabulate(guide, "Term", "Weight");
    for (size_t i = 0; i < G_N_ELEMENTS(terms); i++)
        if (terms[i].weight > 0)
            tabulate(guide, terms[i].meaning, words(guide, "%.12g", terms[i].weight));
}

static void describe_order(Guide *guide)
{
    const Policy *policy = guide->policy;
    int64_t depth = policy->priority.backfill_depth;
    begin(guide, "Who goes first");
    if (policy->priority.order == ORDER_FIFO)
        tell(guide, "Jobs go in the order that they were submitted.");
    else
        describe_priority(guide);
    begin(guide, "While a job waits");
    if (depth == 0)
        tell(guide, "No job passes one that is waiting ahead of it.");
    else
        tell(guide,
             "A job may start out of turn if that delays %s, so a short `--time` often starts "
             "sooner.",
             depth == 1 ? "not the first that waits"
                        : words(guide, "none of the first %" PRId64 " that wait", depth));
    if (policy_makes_promises(policy))
        tell(guide,
             "Nobody waits for ever: once a job has been your oldest for %s, it gets a start "
             "that others cannot delay.",
             length(guide, policy->priority.promise_after));
    tell(guide, "`fatia why ID` says why a job waits, and `fatia when ID` for how long.");
}

static void list_groups(Guide *guide, const Association *above)
{
    FOR_EACH(const Association, at, above->children) {
        const Account *account =
            at->user ? NULL : named_find(&guide->policy->accounts, at->account);
        if (!account)
            continue;
        const char *notes = account->parent ? words(guide, "part of %s", account->parent) : "";
        if (account->is_project)
            notes =
                join(guide, notes, words(guide, "a project: use `--account=%s`", account->name));
        if (account->ends)
            notes = join(guide, notes,
                         words(guide, "ends on %s",
                               phrase_keep(guide->phrases, date_format(account->ends))));
        tabulate(guide, account->name,
                 association_defers(at) ? "its parent's" : words(guide, "%.3g%%", 100 * at->share),
                 names(guide, policy_managers_of(guide->policy, account->name), ""), notes);
        list_groups(guide, at);
    }
}

static void describe_groups(Guide *guide, const Decisions *decisions, Instant now)
{
    const Policy *policy = guide->policy;
    begin(guide, "Groups and their shares");
    tell(guide,
         "A share is not a limit: it counts only when jobs compete. %s `fatia whoami` shows your "
         "own terms.",
         policy->unknown_users == UNKNOWN_USERS_REFUSE
             ? "You need an account here to submit; ask an admin."
             : "Anyone who is in no group gets one share of their own.");
    if (policy->accounts.all->len == 0)
        return;
    g_autoptr(Sched) sched = sched_create(policy, decisions, 0);
    tabulate(guide, "Group", "Share of the site", "Managers", "Notes");
    list_groups(guide, sched_shares(sched, now));
}

static void describe_reservations(Guide *guide)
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
        latest == END_OF_NEXT_MONTH ? "at most to the end of the month after it starts"
                                    : words(guide, "at most %s", length(guide, latest)));
    if (policy->reservations.underuse.below > 0)
        tell(guide,
             "If it is used less than %s over %s, its holders are told, and %s later the admins "
             "may revoke it.",
             phrase_percent(guide->phrases, policy->reservations.underuse.below),
             length(guide, policy->reservations.underuse.over),
             length(guide, policy->reservations.underuse.grace));
    tabulate(guide, "Hardware", "GPUs", "CPUs", "Funded by");
    FOR_EACH(const Funding, funding, policy->funding) {
        Resources size = pools_size_of(policy, funding);
        tabulate(guide,
                 funding->node ? funding->node : words(guide, "partition %s", funding->partition),
                 words(guide, "%" PRId64, size.gpus), words(guide, "%" PRId64, size.cpus),
                 names(guide, funding->by, ""));
    }
}

static void describe_alerts(Guide *guide)
{
    const Policy *policy = guide->policy;
    Phrases *phrases = guide->phrases;
    const char *signs = "nears its memory limit";
    if (policy->alerts.stalled.over < UNLIMITED)
        signs =
            join(guide, signs,
                 words(guide, "does nothing for %s", length(guide, policy->alerts.stalled.over)));
    if (policy->alerts.near_time_limit > 0 && policy->alerts.near_time_limit < 1)
        signs = join(guide, signs,
                     words(guide, "has used %s of its time",
                           phrase_percent(phrases, policy->alerts.near_time_limit)));
    if (policy->alerts.idle_gpu.below > 0 && policy->alerts.idle_gpu.over < UNLIMITED)
        signs = join(guide, signs,
                     words(guide, "keeps a GPU under %s busy for %s",
                           phrase_percent(phrases, policy->alerts.idle_gpu.below),
                           length(guide, policy->alerts.idle_gpu.over)));
    begin(guide, "Alerts");
    tell(guide,
         "You are told when a job %s, or fails. An alert never cancels a job. `fatia alerts` lists "
         "yours%s.",
         signs,
         policy->alerts.mail.url ? ", and warnings are mailed too; for mail about a job's start or "
                                   "end, use `--mail-type`"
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

json_t *guide_write(const Policy *policy, const Decisions *decisions, Instant now)
{
    g_autoptr(Phrases) phrases = phrases_create();
    Guide guide = {policy, phrases, json_array()};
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
