/* show_cluster.c - "scontrol show" for nodes, partitions, reservations and the configuration. */
#include "cmd/slurm/show.h"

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

#define NO_RESERVATIONS "No reservations in the system"

/* The lines of one node, partition or reservation. Those after the first are indented, or continue
 * the first. */
typedef struct {
    Output *out;
    bool on_one_line, has_begun;
} ShowBlock;

G_GNUC_PRINTF(2, 3)
static void line(ShowBlock *block, const char *format, ...)
{
    g_autofree char *text = FORMAT_ARGUMENTS(format);
    g_autofree char *printable = text_printable(text);
    printf("%s%s", !block->has_begun ? "" : block->on_one_line ? " " : "\n   ", printable);
    block->has_begun = true;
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

/* Returns the names of an array's objects, with commas between them. */
static const char *join_names(Output *out, const json_t *objects)
{
    g_autoptr(json_t) names = json_array();
    FOR_EACH_JSON(object, objects)
        json_array_append(names, json_object_get(object, "name"));
    return output_list(out, names, ",");
}

static const char *describe_gpus(Output *out, int64_t gpus)
{
    return gpus ? output_format(out, ",gres/gpu=%" PRId64, gpus) : "";
}

static const char *describe_tres(Output *out, Resources has, const char *nodes)
{
    Billing billing = billing_of(out);
    if (!has.cpus)
        return "";
    return output_format(out, "cpu=%" PRId64 ",mem=%s,%sbilling=%" PRId64 "%s", has.cpus,
                         output_keep(out, size_format(has.memory)), nodes,
                         (int64_t)resources_cost(&has, &billing), describe_gpus(out, has.gpus));
}

static const char *full_time(Output *out, Instant time)
{
    return output_clock(out, time, "%FT%T");
}

static const char *clock_at(Output *out, const json_t *object, const char *key)
{
    return output_keep(out, duration_format_clock(json_duration_at(object, key)));
}

static void print_node(ShowBlock *block, const json_t *node)
{
    Output *out = block->out;
    Resources total = node_resources(node, "total");
    Resources used = node_resources(node, "allocated");
    const char *name = json_text_at(node, "name");
    const json_t *drain = json_object_get(node, "drained");
    const char *state = used.cpus < total.cpus ? "MIXED" : "ALLOCATED";
    const char *reserved = node_is_reserved(node) ? "+RESERVED" : "";
    if (json_true_at(node, "maintenance"))
        reserved = "+MAINTENANCE+RESERVED";
    struct utsname system;
    uname(&system);

    line(block, "NodeName=%s Arch=%s CoresPerSocket=%" PRId64 " ", name, system.machine,
         total.cpus);
    line(block, "CPUAlloc=%" PRId64 " CPUEfctv=%" PRId64 " CPUTot=%" PRId64 " CPULoad=%.2f",
         used.cpus, total.cpus, total.cpus, node_load());
    line(block, "AvailableFeatures=(null)");
    line(block, "ActiveFeatures=(null)");
    line(block, "Gres=%s", output_keep(out, node_describe_gpus(node, false)));
    line(block, "NodeAddr=%s NodeHostName=%s Version=" SLURM_VERSION, name, name);
    line(block, "OS=%s %s %s ", system.sysname, system.release, system.version);
    line(block,
         "RealMemory=%" PRId64 " AllocMem=%" PRId64 " FreeMem=%" PRId64 " Sockets=1 Boards=1",
         total.memory / MIB, used.memory / MIB, node_free_mib());
    line(block, "State=%s%s%s ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A",
         used.cpus ? state : "IDLE", json_is_object(drain) ? "+DRAIN" : "", reserved);
    line(block, "Partitions=%s ", join_names(out, json_object_get(out->report, "partitions")));
    line(block, "BootTime=%s", full_time(out, clock_now() - clock_uptime()));
    line(block, "CfgTRES=%s", describe_tres(out, total, ""));
    line(block, "AllocTRES=%s", describe_tres(out, used, ""));
    if (json_is_object(drain))
        line(block, "Reason=%s [%s@%s]", json_text_at(drain, "reason"), json_text_at(drain, "user"),
             full_time(out, json_instant_at(drain, "since")));
}

static void print_partition(ShowBlock *block, const json_t *partition)
{
    Output *out = block->out;
    Billing billing = billing_of(out);
    Resources total = node_resources(json_find(out->report, "nodes.0"), "total");
    total.gpus *= json_true_at(partition, "gpus");
    bool has_default = json_duration_at(partition, "default_time_seconds") != UNLIMITED;

    line(block, "PartitionName=%s", json_text_at(partition, "name"));
    line(block, "AllowGroups=ALL AllowAccounts=%s AllowQos=ALL",
         join(out, json_object_get(partition, "accounts"), "ALL"));
    line(block, "AllocNodes=ALL Default=%s QoS=N/A",
         json_true_at(partition, "default") ? "YES" : "NO");
    line(block, "DefaultTime=%s DisableRootJobs=NO ExclusiveUser=NO GraceTime=0 Hidden=NO",
         has_default ? clock_at(out, partition, "default_time_seconds") : "NONE");
    line(block, "MaxNodes=UNLIMITED MaxTime=%s MinNodes=0 LLN=NO MaxCPUsPerNode=UNLIMITED",
         clock_at(out, partition, "max_time_seconds"));
    line(block, "Nodes=%s", join(out, json_object_get(partition, "nodes"), ""));
    line(block, "PriorityJobFactor=1 PriorityTier=1 RootOnly=NO ReqResv=NO OverSubscribe=NO");
    line(block, "OverTimeLimit=NONE PreemptMode=OFF");
    line(block, "State=%s TotalCPUs=%" PRId64 " TotalNodes=1 SelectTypeParameters=NONE",
         json_is_null(json_object_get(partition, "down")) ? "UP" : "DOWN", total.cpus);
    line(block, "JobDefaults=(null)");
    line(block, "DefMemPerCPU=%" PRId64 " MaxMemPerNode=UNLIMITED",
         json_count_at(partition, "default_memory_per_cpu_bytes") / MIB);
    line(block, "TRES=%s", describe_tres(out, total, "node=1,"));
    line(block, "TRESBillingWeights=CPU=%g,Mem=%gG,GRES/gpu=%g", billing.cpu, billing.memory_gb,
         billing.gpu);
}

/* What both scontrol and sinfo show of a reservation. */
typedef struct {
    const char *name, *state, *start, *end, *duration, *nodes;
} ReservationText;

static ReservationText describe_reservation(Output *out, const json_t *reservation)
{
    Instant start = json_instant_at(reservation, "start_time");
    Instant end = json_instant_at(reservation, "end_time");
    return (ReservationText){
        .name = output_format(out, "%" PRId64, json_count_at(reservation, "id")),
        .state = json_is_at(reservation, "state", "active") ? "ACTIVE" : "INACTIVE",
        .start = full_time(out, start),
        .end = full_time(out, end),
        .duration = output_keep(out, duration_format_clock(end - start)),
        .nodes = join_names(out, json_object_get(reservation, "nodes"))};
}

static void print_reservation(ShowBlock *block, const json_t *reservation)
{
    Output *out = block->out;
    ReservationText text = describe_reservation(out, reservation);
    const char *partition = json_text_at(reservation, "partition");
    int64_t cpus = json_count_at(reservation, "cpus");

    line(block, "ReservationName=%s StartTime=%s EndTime=%s Duration=%s", text.name, text.start,
         text.end, text.duration);
    line(block,
         "Nodes=%s NodeCnt=%zu CoreCnt=%" PRId64
         " Features=(null) PartitionName=%s Flags=%sSPEC_NODES%s",
         text.nodes, json_array_size(json_object_get(reservation, "nodes")), cpus,
         partition ? partition : "(null)", json_true_at(reservation, "maintenance") ? "MAINT," : "",
         partition ? ",PART_NODES" : "");
    line(block, "TRES=cpu=%" PRId64 ",mem=%s%s", cpus,
         output_keep(out, size_format(json_count_at(reservation, "memory_bytes"))),
         describe_gpus(out, json_count_at(reservation, "gpus")));
    line(block,
         "Users=%s Groups=(null) Accounts=%s Licenses=(null) State=%s BurstBuffer=(null) Watts=n/a",
         join(out, json_object_get(reservation, "users"), "(null)"),
         join(out, json_object_get(reservation, "accounts"), "(null)"), text.state);
    line(block, "MaxStartDelay=(null)");
}

int show_entities(ShowEntity entity, const char *name, bool on_one_line)
{
    static const struct {
        const char *key, *noun, *call;
        void (*print)(ShowBlock *block, const json_t *item);
    } entities[] = {
        [SHOW_NODES] = {"nodes", "Node", "slurm_load_node", print_node},
        [SHOW_PARTITIONS] = {"partitions", "Partition", "slurm_load_node", print_partition},
        [SHOW_RESERVATIONS] = {"reservations", "Reservation", "slurm_load_reservations",
                               print_reservation},
    };
    bool has_ids = entity == SHOW_RESERVATIONS;
    g_autoptr(json_t) status = report_or_exit("status", entities[entity].call);
    g_auto(Output) out = output_open(status);
    g_auto(GStrv) names = NULL;
    if (name && has_ids)
        strv_add(&names, name);
    else if (name)
        hostlist_add(&names, name);
    bool is_found = false;
    FOR_EACH_JSON(item, json_object_get(status, entities[entity].key)) {
        if (!list_allows(names, has_ids ? describe_reservation(&out, item).name
                                        : json_text_at(item, "name")))
            continue;
        entities[entity].print(&(ShowBlock){&out, on_one_line}, item);
        puts(on_one_line ? "" : "\n");
        is_found = true;
    }
    if (!is_found && has_ids && !name)
        return puts(NO_RESERVATIONS) < 0;
    if (!is_found)
        print_text("%s %s not found", entities[entity].noun, name);
    return !is_found;
}

int list_reservations(bool with_heading)
{
    static const char format[] = "%-9s  %8s  %19s  %19s  %11s  %s\n";
    g_autoptr(json_t) status = report_or_exit("status", "slurm_load_reservations");
    const json_t *reservations = json_object_get(status, "reservations");
    if (json_array_size(reservations) == 0)
        return puts(NO_RESERVATIONS) < 0;
    g_auto(Output) out = output_open(status);
    if (with_heading)
        printf(format, "RESV_NAME", "STATE", "START_TIME", "END_TIME", "DURATION", "NODELIST");
    FOR_EACH_JSON(reservation, reservations) {
        ReservationText text = describe_reservation(&out, reservation);
        printf(format, text.name, text.state, text.start, text.end, text.duration, text.nodes);
    }
    return 0;
}

static const char *weight(Output *out, const char *term)
{
    return output_format(out, "%.0f",
                         json_number_at(json_object_get(out->report, "weights"), term));
}

int show_config(void)
{
    g_autoptr(json_t) config = report_or_exit("config", "slurm_load_ctl_conf");
    const char *flags = json_is_at(config, "algorithm", "classic") ? "NO_FAIR_TREE" : "";
    if (json_is_at(config, "algorithm", "depth_oblivious"))
        flags = "DEPTH_OBLIVIOUS,NO_FAIR_TREE";
    g_auto(Output) out = output_open(config);
    const char *const settings[][2] = {
        {"AccountingStorageEnforce", "associations,limits,qos"},
        {"AccountingStorageType", "accounting_storage/slurmdbd"}, /* how tools ask if sacct works */
        {"ClusterName", json_text_at(config, "cluster")},
        {"DefMemPerCPU",
         output_format(&out, "%" PRId64,
                       json_count_at(config, "default_memory_per_cpu_bytes") / MIB)},
        {"EnforcePartLimits", "ALL"},
        {"FairShareDampeningFactor", "1"},
        {"GresTypes", "gpu"},
        {"JobRequeue", "1"},
        {"KillWait", output_format(&out, "%" PRId64 " sec",
                                   json_duration_at(config, "kill_wait_seconds") / SECOND)},
        {"MaxArraySize", output_format(&out, "%u", MAX_ID + 1)},
        {"MinJobAge", output_format(&out, "%" PRId64 " sec", RECENTLY_ENDED / SECOND)},
        {"MpiDefault", "none"},
        {"OverTimeLimit", "0 min"},
        {"PreemptMode", "OFF"},
        {"PriorityDecayHalfLife", clock_at(&out, config, "half_life_seconds")},
        {"PriorityFavorSmall", "No"},
        {"PriorityFlags", flags},
        {"PriorityMaxAge", clock_at(&out, config, "max_age_seconds")},
        {"PriorityUsageResetPeriod", "NONE"},
        {"PriorityType",
         json_true_at(config, "multifactor") ? "priority/multifactor" : "priority/basic"},
        {"PriorityWeightAge", weight(&out, "age")},
        {"PriorityWeightAssoc", "0"},
        {"PriorityWeightFairShare", weight(&out, "fairshare")},
        {"PriorityWeightJobSize", weight(&out, "size")},
        {"PriorityWeightPartition", "0"},
        {"PriorityWeightQOS", weight(&out, "qos")},
        {"SchedulerType",
         json_count_at(config, "backfill_depth") ? "sched/backfill" : "sched/builtin"},
        {"SelectType", "select/cons_tres"},
        {"SelectTypeParameters", "CR_CPU_MEMORY"},
        {"SlurmctldHost[0]", g_get_host_name()},
        {"SLURM_CONF", json_text_at(config, "file") ? json_text_at(config, "file") : "(null)"},
        {"SLURM_VERSION", SLURM_VERSION},
        {"TmpFS", json_text_at(config, "tmp_dir")},
    };
    printf("Configuration data as of %s\n", full_time(&out, out.now));
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        printf("%-23s = %s\n", settings[i][0], output_keep(&out, text_printable(settings[i][1])));
    return 0;
}
