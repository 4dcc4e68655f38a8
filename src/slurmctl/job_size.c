#include "slurmctl/job_size.h"

#include "base/error.h"
#include "base/size.h"
#include "slurmctl/parse.h"
#include "slurmctl/reserved_gpus.h"

#include <math.h>
#include <string.h>

/* What Slurm's commands print of the things that the job would use. */
typedef struct {
    json_t *config, *partitions, *nodes, *associations, *every_qos;
    const json_t *partition, *association;
} JobContext;

static void job_context_clear(JobContext *context)
{
    json_decref(context->config);
    json_decref(context->partitions);
    json_decref(context->nodes);
    json_decref(context->associations);
    json_decref(context->every_qos);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JobContext, job_context_clear)

static bool read_job_context(JobContext *context, const JobQuestion *question, const char *user,
                             GError **error)
{
    const SlurmTest *test = question->test;
    g_autoptr(json_t) names = json_object();
    item_set_names(names, "Nodes", test->nodes);
    context->config = slurm_show_config(error);
    if (context->config)
        context->partitions = slurm_show("partition", test->partition, error);
    if (context->partitions)
        context->nodes = slurm_show("node", item_get(names, "Nodes"), error);
    if (context->nodes)
        context->associations =
            slurm_show_associations(user, item_get(context->config, "ClusterName"), error);
    if (context->associations)
        context->every_qos = slurm_show_qos(error);
    if (!context->every_qos)
        return false;
    context->partition = json_array_get(context->partitions, 0);
    context->association =
        slurm_pick_association(context->associations, question->spec->account, test->partition);
    return (context->partition && json_array_size(context->nodes) > 0) ||
           fail(error, ERROR_DENIED, "Slurm does not show you partition %s, or its nodes",
                test->partition);
}

static void add(json_t *tres, const char *name, double amount)
{
    if (amount > 0)
        json_object_set_new(tres, name, json_real(json_number_at(tres, name) + amount));
}

static void add_gpus(json_t *tres, const char *type, double count)
{
    g_autofree char *name = g_strconcat("gres/gpu:", type, NULL);
    add(tres, "gres/gpu", count);
    if (type && *type)
        add(tres, name, count);
}

/* Adds the amounts in "matlab:2,ansys", or those in "shard:4,gpu:1" without its GPUs. */
static void add_listed(json_t *tres, const char *prefix, const char *list, double times)
{
    g_auto(GStrv) entries = g_strsplit_set(list ? list : "", ",|", -1);
    for (char **entry = entries; *entry; entry++) {
        g_auto(GStrv) parts = g_strsplit_set(*entry, ":*", -1);
        if (!*parts || g_str_equal(*parts, "gpu") || g_str_equal(*parts, "gres"))
            continue;
        const char *last = parts[g_strv_length(parts) - 1];
        g_autofree char *name = g_strconcat(prefix, *parts, NULL);
        g_autofree char *count = g_strconcat("count=", last, NULL);
        add(tres, name,
            times * (parts[1] && g_ascii_isdigit(*last) ? (double)slurm_tres(count, "count") : 1));
    }
}

static bool is_exclusive(const JobSpec *spec, const json_t *partition)
{
    return spec->initial.exclusive || json_is_at(partition, "OverSubscribe", "EXCLUSIVE") ||
           json_is_at(partition, "Exclusive", "NODE") || json_is_at(partition, "Exclusive", "TOPO");
}

/* An exclusive job gets all the GPUs of its nodes. Any other that names no type is taken to get the
 * first type of each node. */
static void count_gpus(json_t *tres, const JobSpec *spec, const JobContext *context)
{
    const ResourceRequest *asked = &spec->request;
    double nodes = (double)json_array_size(context->nodes);
    double tasks = MAX((double)asked->tasks, nodes * (double)MAX(asked->tasks_per_node, 1));
    double count = MAX(MAX((double)asked->gpus, (double)asked->gpus_per_node * nodes),
                       (double)asked->gpus_per_task * tasks);
    FOR_EACH_JSON(node, context->nodes) {
        g_autoptr(json_t) types = slurm_gpu_types(item_get(node, "Gres"));
        const char *type = spec->initial.gpu_type;
        if (is_exclusive(spec, context->partition)) {
            FOR_EACH_MEMBER(name, all, types)
                add_gpus(tres, name, json_number_value(all));
            continue;
        }
        add_gpus(tres, type ? type : json_object_iter_key(json_object_iter(types)), count / nodes);
    }
}

/* In MiB; 0 if neither the partition nor slurm.conf has it. */
static double default_per_gpu(const JobContext *context)
{
    int64_t own = slurm_tres(item_get(context->partition, "JobDefaults"), "DefMemPerGPU");
    return (double)(own ? own
                        : slurm_tres(item_get(context->config, "JobDefaults"), "DefMemPerGPU"));
}

/* In MiB. With no default at all, a job gets all the memory of its nodes. */
static double count_memory(const json_t *tres, const ResourceRequest *asked,
                           const JobContext *context)
{
    double cpus = json_number_at(tres, "cpu");
    double gpus = json_number_at(tres, "gres/gpu");
    double nodes = json_number_at(tres, "node");
    double all = 0;
    FOR_EACH_JSON(node, context->nodes)
        all += (double)(slurm_count(item_get(node, "RealMemory")) -
                        slurm_count(item_get(node, "MemSpecLimit")));
    if (asked->memory)
        return asked->memory == ALL_MEMORY ? all : (double)asked->memory / MIB * nodes;
    if (asked->memory_per_cpu || asked->memory_per_gpu)
        return ((double)asked->memory_per_cpu * cpus + (double)asked->memory_per_gpu * gpus) / MIB;
    if (gpus * default_per_gpu(context) > 0)
        return gpus * default_per_gpu(context);
    const json_t *sources[] = {context->partition, context->config};
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        double by_default = cpus * (double)slurm_count(item_get(sources[i], "DefMemPerCPU")) +
                            nodes * (double)slurm_count(item_get(sources[i], "DefMemPerNode"));
        if (by_default > 0)
            return by_default;
    }
    return all;
}

static json_t *count_tres(const JobQuestion *question, const JobContext *context)
{
    json_t *tres = json_object();
    double nodes = (double)json_array_size(context->nodes);
    add(tres, "cpu", (double)question->test->cpus);
    add(tres, "node", nodes);
    count_gpus(tres, question->spec, context);
    add(tres, "mem", count_memory(tres, &question->spec->request, context));
    add_listed(tres, "gres/", question->gres, nodes);
    add_listed(tres, "license/", question->licenses, 1);
    return tres;
}

/* Slurm holds a job to a limit on a type of GPU only if the job names that type. */
static char *spell_tres(const json_t *tres, const JobSpec *spec, double billing)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "billing=%.0f", billing);
    FOR_EACH_MEMBER(name, amount, tres)
        if (spec->initial.gpu_type || !g_str_has_prefix(name, "gres/gpu:"))
            g_string_append_printf(text, ",%s=%.0f", name, json_number_value(amount));
    return g_string_free(text, FALSE);
}

static Duration default_time(const JobContext *context, const TestedJob *tested)
{
    const json_t *partition = context->partition;
    Duration limit = MIN(slurm_duration(item_get(partition, "DefaultTime")),
                         slurm_duration(item_get(partition, "MaxTime")));
    const json_t *sources[] = {json_object_get(context->every_qos, tested->partition_qos),
                               json_object_get(context->every_qos, tested->qos),
                               context->association};
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        if (*item_get(sources[i], "MaxWall"))
            return MIN(limit, slurm_duration(item_get(sources[i], "MaxWall")));
    return limit;
}

/* With "a|b" either licence is enough, so neither is checked. */
static bool find_busy_license(TestedJob *tested, const char *asked, const json_t *tres,
                              GError **error)
{
    if (!asked || !*asked || strchr(asked, '|'))
        return true;
    g_autoptr(json_t) licenses = slurm_show("licenses", NULL, error);
    FOR_EACH_JSON(license, licenses) {
        g_autofree char *name = g_strconcat("license/", item_get(license, "LicenseName"), NULL);
        if (json_number_at(tres, name) > (double)slurm_count(item_get(license, "Free")))
            record_set_text(&tested->busy_license, item_get(license, "LicenseName"));
    }
    return licenses != NULL;
}

/* The weight of one unit, where that of memory is a GiB. A suffix names the unit that the value is
 * for, and without one it is for a MiB of memory. */
static double rate_of(const char *name, const char *text)
{
    static const char suffixes[] = "KMGTP";
    char *suffix = NULL;
    double value = slurm_number(text, &suffix);
    const char *found = *suffix ? strchr(suffixes, g_ascii_toupper(*suffix)) : NULL;
    int power = found ? (int)(found - suffixes) + 1 : 0;
    if (g_str_equal(name, "mem"))
        return value * pow(1024, found ? 3 - power : 1);
    return value / pow(1024, power);
}

/* Whether the TRES is among those of which only the most expensive is billed. */
static bool competes(const char *name, const char *flags)
{
    if (!strstr(flags, "MAX_TRES"))
        return false;
    if (g_str_has_prefix(name, "gres/"))
        return !strstr(flags, "MAX_TRES_GRES");
    return g_str_equal(name, "cpu") || g_str_equal(name, "mem") || g_str_equal(name, "node");
}

static double amount_of(const json_t *tres, const char *name)
{
    FOR_EACH_MEMBER(key, amount, tres)
        if (g_ascii_strcasecmp(key, name) == 0)
            return json_number_value(amount) / (g_str_equal(name, "mem") ? 1024 : 1);
    return 0;
}

double slurm_bill(const json_t *tres, const char *weights, const char *flags, json_t *rates)
{
    double sum = 0;
    double largest = 0;
    json_t *most_expensive = NULL;
    FOR_EACH_ITEM(entry, slurm_text(weights) ? weights : "CPU=1") {
        const char *sign = strchr(entry, '=');
        if (!sign)
            continue;
        g_autofree char *name = g_ascii_strdown(entry, sign - entry);
        double amount = amount_of(tres, name);
        if (amount <= 0)
            continue;
        double rate = rate_of(name, sign + 1);
        bool is_added = !competes(name, flags);
        json_t *row = JSON_OF({"tres", json_of_text(name)}, {"amount", json_real(amount)},
                              {"rate", json_real(rate)}, {"counted", json_boolean(is_added)});
        json_array_append_new(rates, row);
        if (is_added) {
            sum += amount * rate;
        } else if (!most_expensive || amount * rate > largest) {
            largest = amount * rate;
            most_expensive = row;
        }
    }
    json_object_set_new(most_expensive, "counted", json_true());
    return floor(sum + largest);
}

static void fill_in(JobSpec *spec, const TestedJob *tested, const json_t *tres)
{
    int64_t nodes = (int64_t)json_number_at(tres, "node");
    record_set_text(&spec->account, tested->account);
    record_set_text(&spec->partition, tested->partition);
    record_set_text(&spec->qos, tested->qos);
    spec->request = (ResourceRequest){
        .nodes = nodes,
        .tasks_per_node = 1,
        .cpus_per_task = ((int64_t)json_number_at(tres, "cpu") + nodes - 1) / nodes,
        .memory = (int64_t)json_number_at(tres, "mem") / nodes * MIB,
        .gpus = (int64_t)(json_number_at(tres, "gres/gpu") + 0.5),
        .time_limit = tested->time_limit};
}

static char *choose_name(const char *asked, const char *by_default, const char *otherwise)
{
    return g_ascii_strdown(asked ? asked : *by_default ? by_default : otherwise, -1);
}

TestedJob *slurm_size_job(const JobQuestion *question, const char *user, json_t *rates,
                          GError **error)
{
    g_auto(JobContext) context = {0};
    if (!read_job_context(&context, question, user, error))
        return NULL;
    JobSpec *spec = question->spec;
    const SlurmTest *test = question->test;
    const char *enforced = item_get(context.config, "AccountingStorageEnforce");
    g_autoptr(json_t) tres = count_tres(question, &context);
    g_autoptr(TestedJob) tested = g_new(TestedJob, 1);
    *tested = (TestedJob){
        .account = choose_name(spec->account, item_get(context.association, "Account"), ROOT),
        .partition = g_strdup(test->partition),
        .qos = choose_name(spec->qos, item_get(context.association, "DefaultQOS"), "normal"),
        .partition_qos = g_strdup(slurm_text(item_get(context.partition, "QoS"))),
        .billing = slurm_bill(tres, item_get(context.partition, "TRESBillingWeights"),
                              item_get(context.config, "PriorityFlags"), rates),
        .wait = test->start ? MAX(test->start - g_get_real_time(), 0) : -1,
        .enforces_limits = strstr(enforced, "limits") != NULL,
        .is_safe = strstr(enforced, "safe") != NULL,
        .needs_slurms_estimate = test->preempts,
    };
    const char *factor = item_get(json_object_get(context.every_qos, tested->qos), "UsageFactor");
    tested->usage_factor = *factor ? slurm_number(factor, NULL) : 1;
    tested->tres = spell_tres(tres, spec, tested->billing);
    tested->time_limit =
        spec->request.time_limit ? spec->request.time_limit : default_time(&context, tested);
    fill_in(spec, tested, tres);
    return find_busy_license(tested, question->licenses, tres, error) ? g_steal_pointer(&tested)
                                                                      : NULL;
}
