/* schema.c - every key of the policy file, with its type, range and default. */
#include "base/size.h"
#include "policy/key.h"

#define MANY 1000000

/* One key to a line reads better than any wrapping of these tables. */
// clang-format off
#define AT(member) .offset = offsetof(TYPE, member)
#define KEYS(...) .keys = (const Key[]){__VA_ARGS__, {0}}
#define WORDS(...) .words = (const char *const[]){__VA_ARGS__, NULL}
#define EACH(Type, table) .keys = (table), .size = sizeof(Type)

#define TYPE Node
const Key node_keys[] = {
    {"cpus", KEY_COUNT, AT(size.cpus), .min = 1, .max = MANY},
    {"memory", KEY_SIZE, AT(size.memory), .min = MIB},
    {"gpus", KEY_COUNT, AT(size.gpus), .max = MAX_GPUS},
    {"gpus", KEY_COUNTS, AT(gpus_by_type), .max = MAX_GPUS},
    {"gpu_type", KEY_NAME, AT(gpu_type)},
    {"keep_per_gpu", KEY_SECTION, KEYS(
        {"cpus", KEY_COUNT, AT(keep_per_gpu.cpus), .max = MANY},
        {"memory", KEY_SIZE, AT(keep_per_gpu.memory)})},
    {"fence_gpus", KEY_BOOL, AT(fence_gpus)},
    {"fence_exempt", KEY_NAMES, AT(fence_exempt), .max_items = 100},
    {0},
};
#undef TYPE

#define FORMERLY {"formerly", KEY_NAMES, AT(former_names), .max_items = 1000}

#define TYPE Partition
const Key partition_keys[] = {
    FORMERLY,
    {"default", KEY_BOOL, AT(is_default)},
    {"nodes", KEY_NAMES, AT(node_names)},
    {"accounts", KEY_NAMES, AT(accounts)},
    {"gpus", KEY_BOOL, AT(has_gpus), .default_text = "true"},
    {"default_time", KEY_DURATION, AT(default_time), .min = SECOND},
    {"max_time", KEY_DURATION, AT(max_time), .min = SECOND, .default_text = "unlimited"},
    {"default_memory_per_cpu", KEY_SIZE, AT(default_memory_per_cpu), .min = MIB},
    {0},
};
#undef TYPE

#define TYPE Qos
#define UNCAPPED .word = "unlimited", .word_value = NO_CAP, .default_text = "unlimited"
const Key qos_keys[] = {
    FORMERLY,
    {"default", KEY_BOOL, AT(is_default)},
    {"needs_grant", KEY_BOOL, AT(needs_grant)},
    {"priority", KEY_COUNT, AT(priority), .max = UINT32_MAX},
    {"usage_factor", KEY_NUMBER, AT(usage_factor), .max = MANY, .default_text = "1"},
    {"max_time", KEY_DURATION, AT(max_time), .min = SECOND, .default_text = "unlimited"},
    {"per_user", KEY_SECTION, KEYS(
        {"cpus", KEY_COUNT, AT(per_user[RESOURCE_CPUS]), .max = UINT32_MAX, UNCAPPED},
        {"memory", KEY_SIZE, AT(per_user[RESOURCE_MEMORY]), UNCAPPED},
        {"gpus", KEY_COUNT, AT(per_user[RESOURCE_GPUS]), .max = UINT32_MAX, UNCAPPED},
        {"running_jobs", KEY_COUNT, AT(per_user[RESOURCE_JOBS]), .max = UINT32_MAX, UNCAPPED})},
    {0},
};
#undef TYPE

#define SHARES {"shares", KEY_COUNT, AT(shares), .max = UINT32_MAX, \
                .word = "parent", .word_value = SHARES_OF_PARENT, .default_text = "1"}
#define QOS_CHOICE {"qos", KEY_NAMES, AT(qos.names)}, {"default_qos", KEY_NAME, AT(qos.default_name)}

#define TYPE Account
const Key account_keys[] = {
    FORMERLY,
    SHARES,
    QOS_CHOICE,
    {"parent", KEY_NAME, AT(parent)},
    {"managers", KEY_NAMES, AT(managers)},
    {"staff", KEY_COUNT, AT(staff), .max = MANY},
    {"project", KEY_BOOL, AT(is_project)},
    {"ends", KEY_DATE, AT(ends)},
    {"storage", KEY_SECTION, KEYS(
        {"path", KEY_TEXT, AT(storage.path), .required = true},
        {"size", KEY_SIZE, AT(storage.size), .min = MIB})},
    {0},
};
#undef TYPE

#define TYPE User
const Key user_keys[] = {
    {"account", KEY_NAME, AT(account)},
    {"supervisor", KEY_NAME, AT(supervisor)},
    {"responsible", KEY_NAME, AT(responsible)},
    {"also", KEY_NAMES, AT(also), .max_items = 1000},
    {"also", KEY_COUNTS, AT(also_shares), .max = UINT32_MAX, .max_items = 1000},
    SHARES,
    QOS_CHOICE,
    {"purpose", KEY_TEXT, AT(purpose)},
    {"expires", KEY_DATE, AT(expires)},
    {"email", KEY_TEXT, AT(email)},
    {"quota", KEY_SECTION, KEYS(
        {"gpu_hours", KEY_NUMBER, AT(quota.gpu_hours), .max = UINT32_MAX,
         .word = "unlimited", .word_value = -1, .default_text = "unlimited"})},
    {0},
};
#undef TYPE

#define TYPE Funding
static const Key funding_keys[] = {
    {"node", KEY_NAME, AT(node)},
    {"partition", KEY_NAME, AT(partition)},
    {"gpus", KEY_COUNT, AT(gpus), .max = MAX_GPUS},
    {"cpus", KEY_COUNT, AT(cpus), .max = MANY},
    {"gpu_type", KEY_NAME, AT(gpu_type)},
    {"by", KEY_NAMES, AT(by), .required = true},
    {0},
};
#undef TYPE

static const char *const algorithm_words[] = {"group_first", "depth_oblivious", "fair_tree", "classic", NULL};

#define TYPE Policy
#define WEIGHT(name, member, value) {name, KEY_NUMBER, AT(member), .max = UINT32_MAX, .default_text = (value)}
#define FRACTION(name, member, value) {name, KEY_NUMBER, AT(member), .max = 1, .default_text = (value)}
#define PERIOD(name, member, value) {name, KEY_DURATION, AT(member), .min = SECOND, .default_text = (value)}
const Key policy_keys[] = {
    {"version", KEY_COUNT, AT(version), .min = 1, .max = 1, .required = true},
    {"cluster", KEY_NAME, AT(cluster), .default_text = "fatia"},
    {"timezone", KEY_TEXT, AT(timezone)},
    {"engine", KEY_WORD, AT(engine), WORDS("local", "slurm")},
    {"admins", KEY_NAMES, AT(admins)},
    {"kill_wait", KEY_DURATION, AT(kill_wait), .max = HOUR, .default_text = "30s"},
    {"tmp_dir", KEY_TEXT, AT(tmp_dir), .default_text = "/tmp"},
    {"nodes", KEY_NAMED, AT(nodes), EACH(Node, node_keys), .max_items = 20000},
    {"partitions", KEY_NAMED, AT(partitions), EACH(Partition, partition_keys), .max_items = 1000},
    {"billing", KEY_SECTION, AT(has.billing), KEYS(
        WEIGHT("cpu", billing.cpu, "1"),
        WEIGHT("gpu", billing.gpu, "32"),
        WEIGHT("memory_gb", billing.memory_gb, "0.25"))},
    {"fairshare", KEY_SECTION, AT(has.fairshare), KEYS(
        {"algorithm", KEY_WORD, AT(fairshare.algorithm), .words = algorithm_words},
        PERIOD("half_life", fairshare.half_life, "7d"))},
    {"priority", KEY_SECTION, AT(has.priority), KEYS(
        {"order", KEY_WORD, AT(priority.order), WORDS("multifactor", "fifo")},
        {"backfill_depth", KEY_COUNT, AT(priority.backfill_depth), .max = 1000, .default_text = "20"},
        PERIOD("promise_after", priority.promise_after, "3d"),
        PERIOD("max_age", priority.max_age, "7d"),
        {"weights", KEY_SECTION, KEYS(
            WEIGHT("fairshare", priority.weights.fairshare, "100000"),
            WEIGHT("age", priority.weights.age, "1000"),
            WEIGHT("qos", priority.weights.qos, "25000"),
            WEIGHT("size", priority.weights.size, "0"))})},
    {"qos", KEY_NAMED, AT(qos), EACH(Qos, qos_keys)},
    {"accounts", KEY_NAMED, AT(accounts), EACH(Account, account_keys)},
    {"unknown_users", KEY_WORD, AT(unknown_users), WORDS("refuse", "own_account")},
    {"users", KEY_NAMED, AT(users), EACH(User, user_keys)},
    {"funding", KEY_LIST, AT(funding), EACH(Funding, funding_keys)},
    {"reservations", KEY_SECTION, KEYS(
        {"notice", KEY_DURATION, AT(reservations.notice), .default_text = "7d"},
        {"min_length", KEY_DURATION, AT(reservations.min_length), .default_text = "14d"},
        {"latest_end", KEY_DURATION, AT(reservations.latest_end), .min = DAY,
         .word = "end_of_next_month", .word_value = END_OF_NEXT_MONTH, .default_text = "end_of_next_month"},
        {"underuse", KEY_SECTION, KEYS(
            FRACTION("below", reservations.underuse.below, "0.5"),
            PERIOD("over", reservations.underuse.over, "3d"),
            {"grace", KEY_DURATION, AT(reservations.underuse.grace), .max = 366 * DAY, .default_text = "2d"})})},
    {"yearly_shares", KEY_SECTION, KEYS(
        WEIGHT("staff", yearly_shares.staff, "0.5"),
        WEIGHT("past_usage", yearly_shares.past_usage, "0.5"),
        WEIGHT("funded_hardware", yearly_shares.funded_hardware, "0"))},
    {"alerts", KEY_SECTION, KEYS(
        {"idle_gpu", KEY_SECTION, KEYS(
            FRACTION("below", alerts.idle_gpu.below, "0.05"),
            PERIOD("over", alerts.idle_gpu.over, "30m"))},
        {"stalled", KEY_SECTION, KEYS(
            PERIOD("over", alerts.stalled.over, "1h"))},
        FRACTION("near_time_limit", alerts.near_time_limit, "0.9"),
        {"mail", KEY_SECTION, KEYS(
            {"url", KEY_TEXT, AT(alerts.mail.url), .required = true},
            {"from", KEY_TEXT, AT(alerts.mail.from)},
            {"domain", KEY_TEXT, AT(alerts.mail.domain)})},
        {"webhook", KEY_SECTION, KEYS(
            {"url", KEY_TEXT, AT(alerts.webhook.url), .required = true})})},
    {"web", KEY_SECTION, AT(web.enabled), KEYS(
        {"listen", KEY_TEXT, AT(web.listen), .default_text = "127.0.0.1:8470"},
        {"url", KEY_TEXT, AT(web.url)},
        {"certificate", KEY_TEXT, AT(web.certificate)},
        {"key", KEY_TEXT, AT(web.key)},
        {"behind_tls_proxy", KEY_BOOL, AT(web.is_behind_tls_proxy)},
        {"login_lasts", KEY_DURATION, AT(web.login_lasts), .min = SECOND, .max = 366 * DAY, .default_text = "12h"},
        {"notice", KEY_TEXT, AT(web.notice)},
        {"pam_service", KEY_NAME, AT(web.pam_service), .default_text = "fatia"})},
    {"slurm", KEY_SECTION, KEYS(
        {"interval", KEY_DURATION, AT(slurm.interval), .min = SECOND, .max = HOUR, .default_text = "10s"},
        {"history", KEY_DURATION, AT(slurm.history), .default_text = "90d"},
        {"leave_alone", KEY_NAMES, AT(slurm.leave_alone)})},
    {0},
};
// clang-format on

const char *algorithm_name(Algorithm algorithm)
{
    return algorithm_words[algorithm];
}
