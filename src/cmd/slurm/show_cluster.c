#include "cmd/slurm/show_cluster.h"

#include "base/idset.h"
#include "base/size.h"
#include "base/text.h"
#include "base/version.h"
#include "client/output.h"
#include "client/slurm_commands.h"
#include "cmd/slurm/node_fields.h"
#include "os/clock.h"
#include "syntax/hostlist.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>

/* One node or partition: the lines after the first are indented, or follow on it. */
typedef struct {
    Output out;
    bool on_one_line, has_begun;
} ShowBlock;

G_GNUC_PRINTF(2, 3)
static void line(ShowBlock *entry, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(text);
    printf("%s%s", !entry->has_begun ? "" : entry->on_one_line ? " " : "\n   ", printable);
    entry->has_begun = true;
}

static const char *join(Output *out, const json_t *texts, const char *if_empty)
{
    return json_array_size(texts) ? output_list(out, texts, ",") : if_empty;
}

static Billing billing_of(const Output *out)
{
    const json_t *billing = json_object_get(out->report, "billing");
    return (Billing){json_number_at(billing, "cpu"), json_number_at(billing, "gpu"),
                     json_number_at(billing, "memory_gb")};
}

static Resources resources_of(const json_t *node, const char *part)
{
    return (Resources){node_amount(node, part, "cpus"), node_amount(node, part, "memory_bytes"),
                       node_amount(node, part, "gpus")};
}

static const char *describe_tres(Output *out, Resources has, const char *nodes)
{
    Billing billing = billing_of(out);
    return !has.cpus
               ? ""
               : output_format(out, "cpu=%" PRId64 ",mem=%s,%sbilling=%" PRId64 "%s", has.cpus,
                               output_keep(out, size_format(has.memory)), nodes,
                               (int64_t)resources_cost(&has, &billing),
                               has.gpus ? output_format(out, ",gres/gpu=%" PRId64, has.gpus) : "");
}

static const char *full_time(Output *out, Instant time)
{
    return output_clock(out, time, "%FT%T");
}

static const char *clock_at(Output *out, const json_t *object, const char *key)
{
    return output_keep(out, duration_format_clock(json_duration_at(object, key)));
}

static void print_node(ShowBlock *entry, const json_t *node)
{
    Output *out = &entry->out;
    Resources total = resources_of(node, "total");
    Resources used = resources_of(node, "allocated");
    const char *name = json_text_at(node, "name");
    const json_t *drain = json_object_get(node, "drained");
    g_autoptr(json_t) partitions = json_array();
    FOR_EACH_JSON(partition, json_object_get(out->report, "partitions"))
        json_array_append(partitions, json_object_get(partition, "name"));
    struct utsname system;
    uname(&system);

    line(entry, "NodeName=%s Arch=%s CoresPerSocket=%" PRId64 " ", name, system.machine,
         total.cpus);
    line(entry, "CPUAlloc=%" PRId64 " CPUEfctv=%" PRId64 " CPUTot=%" PRId64 " CPULoad=%.2f",
         used.cpus, total.cpus, total.cpus, node_load());
    line(entry, "AvailableFeatures=(null)");
    line(entry, "ActiveFeatures=(null)");
    line(entry, "Gres=%s", output_keep(out, node_describe_gpus(node, false)));
    line(entry, "NodeAddr=%s NodeHostName=%s Version=" SLURM_VERSION, name, name);
    line(entry, "OS=%s %s %s ", system.sysname, system.release, system.version);
    line(entry,
         "RealMemory=%" PRId64 " AllocMem=%" PRId64 " FreeMem=%" PRId64 " Sockets=1 Boards=1",
         total.memory / MIB, used.memory / MIB, node_free_mib());
    line(entry, "State=%s%s%s ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A",
         !used.cpus               ? "IDLE"
         : used.cpus < total.cpus ? "MIXED"
                                  : "ALLOCATED",
         json_is_object(drain) ? "+DRAIN" : "",
         json_is_true(json_object_get(node, "maintenance")) ? "+MAINTENANCE+RESERVED"
         : node_is_reserved(node)                           ? "+RESERVED"
                                                            : "");
    line(entry, "Partitions=%s ", join(out, partitions, ""));
    line(entry, "BootTime=%s", full_time(out, clock_now() - clock_uptime()));
    line(entry, "CfgTRES=%s", describe_tres(out, total, ""));
    line(entry, "AllocTRES=%s", describe_tres(out, used, ""));
    if (json_is_object(drain))
        line(entry, "Reason=%s [%s@%s]", json_text_at(drain, "reason"), json_text_at(drain, "user"),
             full_time(out, json_instant_at(drain, "since")));
}

static void print_partition(ShowBlock *entry, const json_t *partition)
{
    Output *out = &entry->out;
    Billing billing = billing_of(out);
    Resources total =
        resources_of(json_array_get(json_object_get(out->report, "nodes"), 0), "total");
    total.gpus *= json_is_true(json_object_get(partition, "gpus"));
    bool has_default = json_duration_at(partition, "default_time_seconds") != UNLIMITED;

    line(entry, "PartitionName=%s", json_text_at(partition, "name"));
    line(entry, "AllowGroups=ALL AllowAccounts=%s AllowQos=ALL",
         join(out, json_object_get(partition, "accounts"), "ALL"));
    line(entry, "AllocNodes=ALL Default=%s QoS=N/A",
         json_is_true(json_object_get(partition, "default")) ? "YES" : "NO");
    line(entry, "DefaultTime=%s DisableRootJobs=NO ExclusiveUser=NO GraceTime=0 Hidden=NO",
         has_default ? clock_at(out, partition, "default_time_seconds") : "NONE");
    line(entry, "MaxNodes=UNLIMITED MaxTime=%s MinNodes=0 LLN=NO MaxCPUsPerNode=UNLIMITED",
         clock_at(out, partition, "max_time_seconds"));
    line(entry, "Nodes=%s", join(out, json_object_get(partition, "nodes"), ""));
    line(entry, "PriorityJobFactor=1 PriorityTier=1 RootOnly=NO ReqResv=NO OverSubscribe=NO");
    line(entry, "OverTimeLimit=NONE PreemptMode=OFF");
    line(entry, "State=%s TotalCPUs=%" PRId64 " TotalNodes=1 SelectTypeParameters=NONE",
         json_is_null(json_object_get(partition, "down")) ? "UP" : "DOWN", total.cpus);
    line(entry, "JobDefaults=(null)");
    line(entry, "DefMemPerCPU=%" PRId64 " MaxMemPerNode=UNLIMITED",
         json_count_at(partition, "default_memory_per_cpu_bytes") / MIB);
    line(entry, "TRES=%s", describe_tres(out, total, "node=1,"));
    line(entry, "TRESBillingWeights=CPU=%g,Mem=%gG,GRES/gpu=%g", billing.cpu, billing.memory_gb,
         billing.gpu);
}

static int show_each(const char *key, const char *noun, void (*print)(ShowBlock *, const json_t *),
                     const char *name, bool on_one_line)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) status = client_report("status", NULL, &error);
    if (!status)
        return command_failed("slurm_load_node", error);
    g_auto(GStrv) names = NULL;
    if (name)
        hostlist_add(&names, name);
    bool is_found = false;
    FOR_EACH_JSON(item, json_object_get(status, key)) {
        if (!list_allows(names, json_text_at(item, "name")))
            continue;
        ShowBlock entry = {output_open(status), on_one_line};
        print(&entry, item);
        puts(on_one_line ? "" : "\n");
        output_close(&entry.out);
        is_found = true;
    }
    if (!is_found)
        output_print("", "%s %s not found", noun, name);
    return !is_found;
}

int show_nodes(const char *name, bool on_one_line)
{
    return show_each("nodes", "Node", print_node, name, on_one_line);
}

int show_partitions(const char *name, bool on_one_line)
{
    return show_each("partitions", "Partition", print_partition, name, on_one_line);
}

static const char *weight(Output *out, const char *term)
{
    return output_format(out, "%.0f",
                         json_number_at(json_object_get(out->report, "weights"), term));
}

int show_config(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) rules = client_report("config", NULL, &error);
    if (!rules)
        return command_failed("slurm_load_ctl_conf", error);
    g_auto(Output) out = output_open(rules);
    const char *const settings[][2] = {
        {"AccountingStorageEnforce", "associations,limits,qos"},
        {"AccountingStorageType", "accounting_storage/slurmdbd"}, /* how tools ask if sacct works */
        {"ClusterName", json_text_at(rules, "cluster")},
        {"DefMemPerCPU", output_format(&out, "%" PRId64,
                                       json_count_at(rules, "default_memory_per_cpu_bytes") / MIB)},
        {"EnforcePartLimits", "ALL"},
        {"FairShareDampeningFactor", "1"},
        {"GresTypes", "gpu"},
        {"JobRequeue", "1"},
        {"KillWait", output_format(&out, "%" PRId64 " sec",
                                   json_duration_at(rules, "kill_wait_seconds") / SECOND)},
        {"MaxArraySize", output_format(&out, "%u", MAX_ID + 1)},
        {"MinJobAge", output_format(&out, "%" PRId64 " sec", RECENTLY_ENDED / SECOND)},
        {"MpiDefault", "none"},
        {"OverTimeLimit", "0 min"},
        {"PreemptMode", "OFF"},
        {"PriorityDecayHalfLife", clock_at(&out, rules, "half_life_seconds")},
        {"PriorityFavorSmall", "No"},
        {"PriorityFlags", json_is_at(rules, "algorithm", "depth_oblivious")
                              ? "DEPTH_OBLIVIOUS,NO_FAIR_TREE"
                          : json_is_at(rules, "algorithm", "classic") ? "NO_FAIR_TREE"
                                                                      : ""},
        {"PriorityMaxAge", clock_at(&out, rules, "max_age_seconds")},
        {"PriorityUsageResetPeriod", "NONE"},
        {"PriorityType", json_is_true(json_object_get(rules, "multifactor"))
                             ? "priority/multifactor"
                             : "priority/basic"},
        {"PriorityWeightAge", weight(&out, "age")},
        {"PriorityWeightAssoc", "0"},
        {"PriorityWeightFairShare", weight(&out, "fairshare")},
        {"PriorityWeightJobSize", weight(&out, "size")},
        {"PriorityWeightPartition", "0"},
        {"PriorityWeightQOS", weight(&out, "qos")},
        {"SchedulerType",
         json_count_at(rules, "backfill_depth") ? "sched/backfill" : "sched/builtin"},
        {"SelectType", "select/cons_tres"},
        {"SelectTypeParameters", "CR_CPU_MEMORY"},
        {"SlurmctldHost[0]", g_get_host_name()},
        {"SLURM_CONF", json_text_at(rules, "file") ? json_text_at(rules, "file") : "(null)"},
        {"SLURM_VERSION", SLURM_VERSION},
        {"TmpFS", json_text_at(rules, "tmp_dir")},
    };
    printf("Configuration data as of %s\n", full_time(&out, out.now));
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        printf("%-23s = %s\n", settings[i][0], output_keep(&out, text_printable(settings[i][1])));
    return 0;
}
