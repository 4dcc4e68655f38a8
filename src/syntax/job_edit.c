#include "syntax/job_edit.h"

#include "base/calendar.h"
#include "base/error.h"
#include "base/size.h"
#include "base/text.h"
#include "model/mail.h"
#include "syntax/gres.h"

#include <inttypes.h>
#include <string.h>

typedef enum { TEXT, COUNT, NICE, LIMIT, INSTANT, MEMORY, CPUS, GRES, REQUEUE, MAIL } SettingType;

/* How the owner may still change a setting after an admin has set it. A larger request needs no
 * rule, because the job then loses its age, as if it were submitted again. */
typedef enum { FREELY, NOT_BELOW, NOT_ABOVE, NOT_AT_ALL } OwnerRule;

typedef struct {
    const char *name;
    SettingType type;
    size_t offset;
    bool while_running;
    OwnerRule after_admin;
} JobSetting;

#define AT(member) offsetof(Job, member)
static const JobSetting settings[] = {
    {"Account", TEXT, AT(spec.account), .after_admin = NOT_AT_ALL},
    {"ArrayTaskThrottle", COUNT, AT(array.throttle), true, .after_admin = NOT_ABOVE},
    {"Comment", TEXT, AT(spec.comment), true},
    {"CPUsPerTask", COUNT, AT(spec.request.cpus_per_task)},
    {"Deadline", INSTANT, AT(spec.deadline), .after_admin = NOT_ABOVE},
    {"Dependency", TEXT, AT(spec.dependency), .after_admin = NOT_AT_ALL},
    {"EligibleTime", INSTANT, AT(spec.begin_time), .after_admin = NOT_BELOW},
    {"Gres", GRES},
    {"JobName", TEXT, AT(spec.name), true},
    {"MailType", MAIL, AT(spec.mail_types), true},
    {"MailUser", TEXT, AT(spec.mail_user), true},
    {"MinCPUsNode", COUNT, AT(spec.request.min_cpus)},
    {"MinMemoryCPU", MEMORY, AT(spec.request.memory_per_cpu)},
    {"MinMemoryNode", MEMORY, AT(spec.request.memory)},
    {"Name", TEXT, AT(spec.name), true},
    {"Nice", NICE, AT(spec.nice), .after_admin = NOT_BELOW},
    {"NumCPUs", CPUS, AT(spec.request.min_cpus)},
    {"NumNodes", COUNT, AT(spec.request.nodes)},
    {"NumTasks", COUNT, AT(spec.request.tasks)},
    {"Partition", TEXT, AT(spec.partition), .after_admin = NOT_AT_ALL},
    {"QOS", TEXT, AT(spec.qos), .after_admin = NOT_AT_ALL},
    {"ReqNodeList", TEXT, AT(shape.only_node), .after_admin = NOT_AT_ALL},
    {"Requeue", REQUEUE, AT(spec.requeue), true, .after_admin = NOT_ABOVE},
    {"ReservationName", TEXT, AT(spec.reservation), .after_admin = NOT_AT_ALL},
    {"StartTime", INSTANT, AT(spec.begin_time), .after_admin = NOT_BELOW},
    {"StdErr", TEXT, AT(spec.errors)},
    {"StdIn", TEXT, AT(spec.input)},
    {"StdOut", TEXT, AT(spec.output)},
    {"TimeLimit", LIMIT, AT(spec.request.time_limit), true, .after_admin = NOT_ABOVE},
    {"TresPerNode", GRES},
    {"WorkDir", TEXT, AT(spec.work_dir)},
    {0},
};

/* As in Slurm, a name may be abbreviated if it stays unambiguous. */
static const JobSetting *find_setting(const char *name, GError **error)
{
    const JobSetting *found = NULL;
    int matches = 0;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const JobSetting *setting = settings; setting->name; setting++) {
        g_ptr_array_add(names, (char *)setting->name);
        if (g_ascii_strncasecmp(name, setting->name, strlen(name)) == 0 && ++matches)
            found = setting;
    }
    if (matches == 1)
        return found;
    g_autofree char *advice = g_ascii_strcasecmp(name, "Priority") == 0
                                  ? g_strdup("an admin moves a job up with Nice=-N")
                                  : text_suggest(name, names);
    return fail_null(error, ERROR_USAGE, "a job has no setting '%s' to change; %s", name, advice);
}

static bool read_number(const char *text, int64_t min, int64_t *number, GError **error)
{
    return g_ascii_string_to_signed(text, 10, min, INT32_MAX, number, NULL) ||
           fail(error, ERROR_USAGE, "'%s' is not a whole number%s", text, min ? "" : " from 0");
}

/* `sign` is 0 for a new limit, and 1 or -1 to move the present one. */
static bool set_limit(Job *job, const char *text, int sign, GError **error)
{
    if (!sign && (*text == '+' || (*text == '-' && !g_str_equal(text, "-1"))))
        sign = *text++ == '+' ? 1 : -1;
    Duration time = 0;
    if (!duration_parse_slurm(text, &time, error))
        return false;
    Duration limit = sign ? job->shape.time_limit + sign * (time % UNLIMITED) : time;
    job->spec.request.time_limit = MIN(limit, UNLIMITED);
    return limit > 0 || fail(error, ERROR_USAGE, "that leaves the job no time; cancel it instead");
}

static bool set_memory(ResourceRequest *request, int64_t *bytes, const char *text, GError **error)
{
    request->memory = request->memory_per_cpu = request->memory_per_gpu = 0;
    if (!size_parse_slurm(text, bytes, error))
        return false;
    if (*bytes == 0)
        request->memory = ALL_MEMORY;
    return true;
}

static bool set_value(Job *job, const JobSetting *setting, const char *text, int sign, Instant now,
                      GTimeZone *zone, GError **error)
{
    void *value = (char *)job + setting->offset;
    ResourceRequest *request = &job->spec.request;
    int64_t number = 0;
    switch (setting->type) {
    case TEXT:
        record_set_text(value, *text ? text : NULL);
        return true;
    case CPUS:
        request->cpus_per_task = request->cpus_per_gpu = 0;
        return read_number(text, 0, value, error);
    case COUNT:
    case NICE:
        return read_number(text, setting->type == NICE ? INT32_MIN : 0, value, error);
    case LIMIT:
        return set_limit(job, text, sign, error);
    case INSTANT:
        return calendar_parse(text, now, zone, TENSE_FUTURE, value, error);
    case MEMORY:
        return set_memory(request, value, text, error);
    case GRES:
        request->gpus = request->gpus_per_node = request->gpus_per_task = 0;
        g_clear_pointer(&job->shape.gpu_type, g_free);
        return gres_parse(*text ? text : NULL, &job->shape.gpu_type, &request->gpus_per_node,
                          error);
    case MAIL:
        return mail_types_parse(text, value, error);
    case REQUEUE:
        if (!read_number(text, 0, &number, error))
            return false;
        job->spec.requeue = number ? REQUEUE_IF_LOST : REQUEUE_NEVER;
        return true;
    }
    return true;
}

static char *name_of(const char *text)
{
    return g_strndup(text, strcspn(text, "+-="));
}

bool job_edit(Job *draft, char *const *texts, Instant now, GTimeZone *zone, GError **error)
{
    for (; texts && *texts; texts++) {
        g_autofree char *name = name_of(*texts);
        const char *mark = *texts + strlen(name);
        int sign = (*mark == '+') - (*mark == '-');
        const JobSetting *setting = find_setting(name, error);
        if (!setting)
            return false;
        if (mark[sign != 0] != '=' || (sign && setting->type != LIMIT))
            return fail(error, ERROR_USAGE, "write %s=VALUE", setting->name);
        if (job_is_running(draft) && !setting->while_running)
            return fail(error, ERROR_JOB_STATE, "%s cannot change once the job has started",
                        setting->name);
        if (!set_value(draft, setting, mark + 1 + (sign != 0), sign, now, zone, error)) {
            g_prefix_error(error, "%s: ", setting->name);
            return false;
        }
    }
    return true;
}

/* Returns the setting of a text that job_edit has accepted. Two names may stand for one setting. */
static const JobSetting *setting_of(const char *text)
{
    g_autofree char *name = name_of(text);
    return find_setting(name, NULL);
}

/* Returns the value of a setting that has an order. An upper bound of 0 means no bound. */
static int64_t ordered_value(const Job *job, const JobSetting *setting)
{
    if (setting->type == REQUEUE)
        return job->spec.requeue != REQUEUE_NEVER;
    int64_t value = *(const int64_t *)((const char *)job + setting->offset);
    return setting->after_admin == NOT_ABOVE && value == 0 ? INT64_MAX : value;
}

static char **find_admin_setting(const Job *job, const JobSetting *setting)
{
    for (char **entry = job->admin_settings; entry && *entry; entry++) {
        const JobSetting *other = setting_of(*entry);
        if (other && other->offset == setting->offset)
            return entry;
    }
    return NULL;
}

void job_note_admin_edit(Job *draft, char *const *texts)
{
    for (; texts && *texts; texts++) {
        const JobSetting *setting = setting_of(*texts);
        if (setting->after_admin == FREELY)
            continue;
        int64_t bound = setting->after_admin == NOT_AT_ALL ? 0 : ordered_value(draft, setting);
        g_autofree char *entry = g_strdup_printf("%s=%" PRId64, setting->name, bound);
        char **earlier = find_admin_setting(draft, setting);
        if (earlier)
            record_set_text(earlier, entry);
        else
            strv_add(&draft->admin_settings, entry);
    }
}

bool job_check_owner_edit(const Job *draft, char *const *texts, GError **error)
{
    for (; texts && *texts; texts++) {
        const JobSetting *setting = setting_of(*texts);
        char **entry = find_admin_setting(draft, setting);
        if (!entry)
            continue;
        if (setting->after_admin == NOT_AT_ALL)
            return fail(error, ERROR_DENIED, "an admin set this job's %s; ask one to change it",
                        setting->name);
        int64_t bound = g_ascii_strtoll(*entry + strcspn(*entry, "=") + 1, NULL, 10);
        int64_t value = ordered_value(draft, setting);
        if (setting->after_admin == NOT_BELOW ? value < bound : value > bound)
            return fail(error, ERROR_DENIED,
                        "an admin set this job's %s, and only an admin may go %s that value",
                        setting->name, setting->after_admin == NOT_BELOW ? "below" : "above");
    }
    return true;
}
