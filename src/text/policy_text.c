/* Each English text here is a template of sentence.h, and the key of its row in translations.c.
 * Texts are JSON strings, and a function that is given one takes ownership of it. */
#include "text/policy_text.h"

#include "base/foreach.h"
#include "base/size.h"
#include "reservations/funding.h"
#include "sched/sched.h"

typedef struct {
    const Policy *policy, *live;
    const Viewer *viewer;
    Locale locale;
    bool is_local; /* Fatia runs the jobs. The text must not promise what Slurm does not enforce. */
    json_t *sections;
    json_t *paragraphs, *table; /* of the last section */
} PolicyText;

/* These macros take a template, and then its values as the members of an object. */
#define phrase(text, english, ...)                                                                 \
    fill(text, english, (JsonMember[]){__VA_ARGS__ __VA_OPT__(, ){NULL}})
#define add_item(text, list, ...) json_array_append_new(list, phrase(text, __VA_ARGS__))
#define paragraph(text, ...) add_item(text, (text)->paragraphs, __VA_ARGS__)
#define sentence(text, ...) extend_paragraph(text, phrase(text, __VA_ARGS__))

static json_t *fill(const PolicyText *text, const char *english, const JsonMember *members)
{
    g_autoptr(json_t) values = json_set_members(json_object(), members);
    return json_of_sentence(&text->locale, english, values);
}

static void extend_paragraph(PolicyText *text, json_t *more)
{
    size_t last = json_array_size(text->paragraphs) - 1;
    json_t *start = json_incref(json_array_get(text->paragraphs, last));
    json_array_set_new(text->paragraphs, last,
                       phrase(text, "{start} {more}", {"start", start}, {"more", more}));
}

static void begin_section(PolicyText *text, const char *title)
{
    text->paragraphs = json_array();
    text->table = json_array();
    json_array_append_new(text->sections,
                          JSON_OF({"title", phrase(text, title)}, {"paragraphs", text->paragraphs},
                                  {"table", text->table}));
}

/* Adds a row to the table. Each cell is a template, and `values` fills them all. */
static void add_row(PolicyText *text, json_t *values, const char *const *cells)
{
    json_t *row = json_array();
    for (; *cells; cells++)
        json_array_append_new(row, json_of_sentence(&text->locale, *cells, values));
    json_array_append_new(text->table, row);
    json_decref(values);
}

#define ROW(text, values, ...) add_row(text, values, (const char *[]){__VA_ARGS__, NULL})

static json_t *period(const PolicyText *text, Duration duration)
{
    static const Duration units[] = {DAY, HOUR, MINUTE, SECOND};
    static const char *const templates[] = {"{n|day|days}", "{n|hour|hours}", "{n|minute|minutes}",
                                            "{n|second|seconds}"};
    int i = 0;
    while (units[i] > SECOND && duration % units[i] != 0)
        i++;
    return phrase(text, duration < UNLIMITED ? templates[i] : "no limit",
                  {"n", json_integer(duration / units[i])});
}

static json_t *amounts(const PolicyText *text, Resources size)
{
    json_t *list = json_array();
    for (Resource resource = 0; resource < (size.gpus ? RESOURCE_JOBS : RESOURCE_GPUS); resource++)
        json_array_append_new(
            list, json_of_amount(&text->locale, resource, resources_get(&size, resource)));
    return list;
}

static json_t *describe_access(const PolicyText *text, const Partition *partition)
{
    json_t *who =
        partition->accounts->len ? json_of_names(partition->accounts) : phrase(text, "everyone");
    const Partition *live = name_table_find(&text->live->partitions, partition->name);
    if (live && live->denied_accounts)
        who = phrase(text, "{who} except {denied}", {"who", who},
                     {"denied", json_of_strv(live->denied_accounts)});
    if (!live || !live->unix_groups)
        return who;
    g_autofree char *groups =
        g_strjoinv(translate(text->locale.language, " or "), live->unix_groups);
    return phrase(text, "{who}, if in Unix group {groups}", {"who", who},
                  {"groups", json_of_text(groups)});
}

static void describe_node(PolicyText *text, const Node *node)
{
    json_t *types = json_array();
    for (int group = 0; group < node->gpu_group_count; group++)
        if (node_group_type(node, group))
            json_array_append_new(types,
                                  json_sprintf("%d %s", gpu_set_count(node->gpu_groups[group]),
                                               node_group_type(node, group)));
    paragraph(text, json_array_size(types) ? "{node} has {size} ({types})." : "{node} has {size}.",
              {"node", json_of_text(node->name)}, {"size", amounts(text, node->machine.size)},
              {"types", types});
    if (text->is_local && (node->keep_per_gpu.cpus || node->keep_per_gpu.memory))
        sentence(text, "Each job leaves {kept} for each GPU that stays free.",
                 {"kept", amounts(text, node->keep_per_gpu)});
    if (text->is_local && node->fence_gpus)
        sentence(text, "Only jobs can open its GPUs.");
}

static void describe_machines(PolicyText *text)
{
    const Policy *policy = text->policy;
    begin_section(text, "Machines");
    FOR_EACH(const Node, node, policy->nodes.all)
        describe_node(text, node);
    paragraph(text, "A job goes to partition {name} unless it names another with `--partition`.",
              {"name", json_of_text(policy->default_partition->name)});
    ROW(text, NULL, "Partition", "GPUs", "Time without `--time`", "Longest time",
        "Memory per CPU without `--mem`", "Open to");
    FOR_EACH(const Partition, partition, policy->partitions.all) {
        int64_t memory = partition_memory_per_cpu(partition, partition->nodes->pdata[0]);
        json_t *values =
            JSON_OF({"name", json_of_text(partition->name)},
                    {"default", period(text, partition->default_time)},
                    {"max", period(text, partition->max_time)}, {"memory", json_integer(memory)},
                    {"access", describe_access(text, partition)});
        ROW(text, values, "{name}", partition->has_gpus ? "yes" : "no",
            partition->default_time ? "{default}" : "the longest allowed", "{max}", "{memory:size}",
            "{access}");
    }
}

static void add_qos(PolicyText *text, const Qos *qos)
{
    const Policy *policy = text->policy;
    json_t *caps = json_array();
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (qos->per_user[resource] != NO_CAP)
            json_array_append_new(caps,
                                  json_of_amount(&text->locale, resource, qos->per_user[resource]));
    json_t *notes = json_array();
    if (qos->needs_grant)
        add_item(text, notes, "ask for it with `fatia grant request`");
    if (qos->priority > policy->default_qos->priority &&
        policy->priority.order == ORDER_MULTIFACTOR && policy->priority.weights.qos > 0)
        add_item(text, notes, "higher priority");
    if (qos->usage_factor != 1)
        add_item(text, notes, qos->usage_factor == 0 ? "free" : "charged {factor:%g} times",
                 {"factor", json_real(qos->usage_factor)});
    json_t *values =
        JSON_OF({"name", json_of_text(qos->name)}, {"max", period(text, qos->max_time)},
                {"caps", caps}, {"notes", notes});
    ROW(text, values, "{name}", "{max}", json_array_size(caps) ? "{caps}" : "no cap", "{notes}");
}

static void describe_limits(PolicyText *text)
{
    const Policy *policy = text->policy;
    begin_section(text, "Limits");
    paragraph(
        text,
        "A job runs under QoS {qos} unless it names another with `--qos`. A job that would take "
        "you over a cap waits for your earlier ones. At its time limit a job gets SIGTERM, "
        "and {wait} later SIGKILL.",
        {"qos", json_of_text(policy->default_qos->name)},
        {"wait", period(text, policy->kill_wait)});
    if (text->is_local)
        sentence(text, "One that needs more memory than it asked for is ended.");
    ROW(text, NULL, "QoS", "Longest time", "Each user's jobs at once", "Notes");
    FOR_EACH(const Qos, qos, policy->qos.all)
        add_qos(text, qos);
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
    paragraph(text,
              "You are charged for what a job holds while it runs, whether it uses that or not. In "
              "points an hour, a CPU costs {cpu:%g}, a GPU {gpu:%g}, and a GB of memory {gb:%g}. "
              "So an hour with {size} costs {cost:%g}. `fatia cost` prices a job beforehand, and "
              "`fatia job ID` shows what it really used.",
              {"cpu", json_real(billing->cpu)}, {"gpu", json_real(billing->gpu)},
              {"gb", json_real(billing->memory_gb)}, {"size", amounts(text, example)},
              {"cost", json_real(resources_cost(&example, billing))});
    if (billing->rule == BILL_MAX)
        paragraph(text, "A job pays only for the most expensive of its GPUs, CPUs and memory.");
    if (billing->rule == BILL_MAX_AND_GPUS)
        paragraph(text,
                  "A job pays for its GPUs, and for the more expensive of its CPUs and memory.");
    if (policy_has_other_rates(text->live))
        paragraph(text,
                  "Some partitions or types of GPU have other rates, which `fatia cost` shows.");
    paragraph(text, "Past use fades: it counts half as much after {time}.",
              {"time", period(text, policy->fairshare.half_life)});
}

static void add_term(PolicyText *text, const char *meaning, double weight)
{
    if (weight > 0)
        ROW(text,
            JSON_OF({"weight", json_sprintf("%.12g", weight)},
                    {"max_age", period(text, text->policy->priority.max_age)}),
            meaning, "{weight}");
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
    Algorithm algorithm = policy->fairshare.algorithm;
    if (!text->is_local && algorithm == ALGORITHM_GROUP_FIRST)
        algorithm = ALGORITHM_FAIR_TREE;
    Factors weights = text->is_local ? policy_weights(policy) : policy->priority.weights;
    paragraph(text, "The job with the highest priority goes first. That is a sum of terms, each "
                    "from 0 to 1 times its weight.");
    if (weights.fairshare > 0) {
        paragraph(text, "`fatia share` shows your fair-share factor.");
        sentence(text, factors[algorithm]);
    }
    if (weights.fairshare + weights.qos + weights.age + weights.size > 0)
        ROW(text, NULL, "Term", "Weight");
    add_term(text, "Your fair-share factor", weights.fairshare);
    add_term(text, "The job's QoS, against the highest", weights.qos);
    add_term(text, "How long it has waited, up to {max_age}", weights.age);
    add_term(text, "Its size", weights.size);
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
    const char *planned = "any job that Slurm has planned";
    if (text->is_local)
        planned = depth == 1 ? "the first waiting job" : "any of the first {depth} waiting jobs";
    if (depth == 0 && text->is_local)
        paragraph(text, "No job passes one that is waiting ahead of it.");
    else
        paragraph(text,
                  "A job may start out of turn if that does not delay {jobs}, so a short `--time` "
                  "often starts sooner.",
                  {"jobs", phrase(text, planned, {"depth", json_integer(depth)})});
    if (policy_makes_promises(policy) && text->is_local)
        paragraph(text,
                  "Nobody waits for ever: once a job has been your oldest for {time}, it gets a "
                  "start that others cannot delay. A group holds one such promise at a time, and "
                  "waits longer for the next after a larger job.",
                  {"time", period(text, policy->priority.promise_after)});
    paragraph(text, "`fatia why ID` says why a job waits, and `fatia when ID` for how long.");
}

static void add_group(PolicyText *text, const Account *account, const Association *at)
{
    json_t *notes = json_array();
    g_autofree char *ends = account->ends ? date_format(account->ends) : NULL;
    if (account->parent)
        add_item(text, notes, "part of {parent}", {"parent", json_of_text(account->parent)});
    if (account->is_project)
        add_item(text, notes, "a project: use `--account={name}`",
                 {"name", json_of_text(account->name)});
    if (ends)
        add_item(text, notes, "ends on {date}", {"date", json_of_text(ends)});
    json_t *values = JSON_OF(
        {"name", json_of_text(account->name)}, {"share", json_real(round(1e4 * at->share) / 100)},
        {"managers", json_of_names(policy_managers_of(text->policy, account->name))},
        {"notes", notes});
    ROW(text, values, "{name}", association_uses_parent_share(at) ? "its parent's" : "{share:%g}%",
        "{managers}", "{notes}");
}

static void list_groups(PolicyText *text, const Association *above)
{
    FOR_EACH(const Association, at, above->children) {
        const Account *account = name_table_find(&text->policy->accounts, at->account);
        if (at->user || !account)
            continue;
        if (viewer_sees_account(text->viewer, account->name))
            add_group(text, account, at);
        list_groups(text, at);
    }
}

static void describe_groups(PolicyText *text, const Decisions *decisions)
{
    const Policy *policy = text->policy;
    begin_section(text, "Groups and their shares");
    paragraph(text, "A share is not a limit: it counts only when jobs compete.");
    sentence(text, policy->unknown_users == UNKNOWN_USERS_REFUSE
                       ? "You need an account here to submit; ask an admin."
                       : "Anyone who is in no group gets one share of their own.");
    sentence(text, "`fatia whoami` shows what applies to you.");
    if (policy->accounts.all->len == 0)
        return;
    g_autoptr(Sched) sched = sched_create(policy, decisions, 0);
    ROW(text, NULL, "Group", "Share of the site", "Managers", "Notes");
    list_groups(text, sched_shares(sched, text->locale.now));
}

static void describe_reservations(PolicyText *text)
{
    const Policy *policy = text->policy;
    Duration latest = policy->reservations.latest_end;
    json_t *max = latest == END_OF_NEXT_MONTH
                      ? phrase(text, "at most to the end of the month after it starts")
                      : phrase(text, "at most {time}", {"time", period(text, latest)});
    begin_section(text, "Reservations");
    paragraph(
        text,
        "Everyone shares all the hardware, but a group may reserve what it funded, with `fatia "
        "reservation request`. A manager of each funder and an admin must approve. Ask {notice} "
        "ahead. A reservation lasts at least {min}, and {max}; it can be renewed.",
        {"notice", period(text, policy->reservations.notice)},
        {"min", period(text, policy->reservations.min_length)}, {"max", max});
    if (policy->reservations.underuse.below > 0)
        paragraph(text,
                  "If it is used less than {below:percent} over {time}, its holders are warned, "
                  "and {grace} later the admins may revoke it.",
                  {"below", json_real(policy->reservations.underuse.below)},
                  {"time", period(text, policy->reservations.underuse.over)},
                  {"grace", period(text, policy->reservations.underuse.grace)});
    ROW(text, NULL, "Hardware", "GPUs", "CPUs", "Funded by");
    FOR_EACH(const Funding, funding, policy->funding) {
        if (!viewer_sees_funding(text->viewer, funding))
            continue;
        Resources size = funding_size(policy, funding);
        json_t *values =
            JSON_OF({"name", json_of_text(funding->node ? funding->node : funding->partition)},
                    {"gpus", json_integer(size.gpus)}, {"cpus", json_integer(size.cpus)},
                    {"by", json_of_names(funding->by)});
        ROW(text, values, funding->node ? "{name}" : "partition {name}", "{gpus}", "{cpus}",
            "{by}");
    }
}

static void describe_alerts(PolicyText *text)
{
    const Policy *policy = text->policy;
    json_t *events = json_array();
    add_item(text, events, text->is_local ? "nears its memory limit" : "is preempted");
    if (text->is_local && policy->alerts.stalled.over < UNLIMITED)
        add_item(text, events, "does nothing for {time}",
                 {"time", period(text, policy->alerts.stalled.over)});
    if (policy->alerts.near_time_limit > 0 && policy->alerts.near_time_limit < 1)
        add_item(text, events, "has used {used:percent} of its time",
                 {"used", json_real(policy->alerts.near_time_limit)});
    if (text->is_local && policy->alerts.idle_gpu.below > 0 &&
        policy->alerts.idle_gpu.over < UNLIMITED)
        add_item(text, events, "keeps a GPU under {below:percent} busy for {time}",
                 {"below", json_real(policy->alerts.idle_gpu.below)},
                 {"time", period(text, policy->alerts.idle_gpu.over)});
    const char *mail =
        ", and warnings are mailed too; for mail about a job's start or end, use `--mail-type`";
    begin_section(text, "Alerts");
    paragraph(text,
              "You get an alert when a job {events}, or fails. An alert never cancels a job. "
              "`fatia alerts` lists yours{mail}.",
              {"events", events}, {"mail", phrase(text, policy->alerts.mail.url ? mail : "")});
    if (policy->admins->len > 0)
        paragraph(text, "For help, ask an admin: {admins}.",
                  {"admins", json_of_names(policy->admins)});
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
    PolicyText text = {.policy = policy,
                       .live = live,
                       .viewer = viewer,
                       .locale = {language, now, policy->zone},
                       .is_local = policy->engine == ENGINE_LOCAL,
                       .sections = json_array()};
    if (!viewer_hides(viewer, PRIVATE_NODES | PRIVATE_PARTITIONS))
        describe_machines(&text);
    describe_limits(&text);
    describe_charges(&text);
    describe_order(&text);
    describe_groups(&text, decisions);
    if (policy->funding->len > 0)
        describe_reservations(&text);
    describe_alerts(&text);
    FOR_EACH_JSON(section, text.sections)
        drop_empty_columns(json_object_get(section, "table"));
    return text.sections;
}
