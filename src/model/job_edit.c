#include "model/job_edit.h"

#include "base/calendar.h"
#include "base/error.h"
#include "base/size.h"
#include "base/text.h"
#include "model/gpu_request.h"
#include "model/mail.h"

#include <string.h>

typedef enum { TEXT, COUNT, NICE, LIMIT, MOMENT, MEMORY, CPUS, GRES, REQUEUE, MAIL } Form;

#define AT(member) offsetof(Job, member)
static const struct Setting {
    const char *name;
    Form form;
    size_t offset;
    bool while_running;
} settings[] = {
    {"Account", TEXT, AT(account)},
    {"ArrayTaskThrottle", COUNT, AT(array.throttle), true},
    {"Comment", TEXT, AT(comment), true},
    {"CPUsPerTask", COUNT, AT(asked.cpus_per_task)},
    {"Deadline", MOMENT, AT(deadline)},
    {"Dependency", TEXT, AT(dependency)},
    {"EligibleTime", MOMENT, AT(begin_time)},
    {"Gres", GRES},
    {"JobName", TEXT, AT(name), true},
    {"MailType", MAIL, AT(mail_types), true},
    {"MailUser", TEXT, AT(mail_user), true},
    {"MinCPUsNode", COUNT, AT(asked.min_cpus)},
    {"MinMemoryCPU", MEMORY, AT(asked.memory_per_cpu)},
    {"MinMemoryNode", MEMORY, AT(asked.memory)},
    {"Name", TEXT, AT(name), true},
    {"Nice", NICE, AT(nice)},
    {"NumCPUs", CPUS, AT(asked.min_cpus)},
    {"NumNodes", COUNT, AT(asked.nodes)},
    {"NumTasks", COUNT, AT(asked.tasks)},
    {"Partition", TEXT, AT(partition)},
    {"QOS", TEXT, AT(qos)},
    {"ReqNodeList", TEXT, AT(shape.only_node)},
    {"Requeue", REQUEUE, 0, true},
    {"ReservationName", TEXT, AT(reservation)},
    {"StartTime", MOMENT, AT(begin_time)},
    {"StdErr", TEXT, AT(errors)},
    {"StdIn", TEXT, AT(input)},
    {"StdOut", TEXT, AT(output)},
    {"TimeLimit", LIMIT, AT(asked.time_limit), true},
    {"TresPerNode", GRES},
    {"WorkDir", TEXT, AT(work_dir)},
    {0},
};

/* As in Slurm, a name may be cut short, while it stays unambiguous. */
static const struct Setting *find(const char *name, GError **error)
{
    const struct Setting *found = NULL;
    int matches = 0;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const struct Setting *setting = settings; setting->name; setting++) {
        g_ptr_array_add(names, (char *)setting->name);
        if (g_ascii_strncasecmp(name, setting->name, strlen(name)) == 0 && ++matches)
            found = setting;
    }
    if (matches == 1)
        return found;
    g_autofree char *advice = g_ascii_strcasecmp(name, "Priority") == 0
                                  ? g_strdup("an admin moves a job up with Nice=-N")
                                  : text_suggest(name, names);
    fail(error, ERROR_USAGE, "a job has no setting '%s' to change; %s", name, advice);
    return NULL;
}

static bool read_number(const char *text, int64_t least, int64_t *number, GError **error)
{
    return g_ascii_string_to_signed(text, 10, least, INT32_MAX, number, NULL) ||
           fail(error, ERROR_USAGE, "'%s' is not a whole number%s", text, least ? "" : " from 0");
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
    job->asked.time_limit = MIN(limit, UNLIMITED);
    return limit > 0 || fail(error, ERROR_USAGE, "that leaves the job no time; cancel it instead");
}

static bool set_memory(Request *asked, int64_t *figure, const char *text, GError **error)
{
    asked->memory = asked->memory_per_cpu = asked->memory_per_gpu = 0;
    if (!size_parse_slurm(text, figure, error))
        return false;
    if (*figure == 0)
        asked->memory = ALL_MEMORY;
    return true;
}

static bool set(Job *job, const struct Setting *setting, const char *text, int sign, Instant now,
                GTimeZone *zone, GError **error)
{
    void *value = (char *)job + setting->offset;
    int64_t number = 0;
    switch (setting->form) {
    case TEXT:
        g_free(*(char **)value);
        *(char **)value = *text ? g_strdup(text) : NULL;
        return true;
    case CPUS:
        job->asked.cpus_per_task = job->asked.cpus_per_gpu = 0;
        return read_number(text, 0, value, error);
    case COUNT:
    case NICE:
        return read_number(text, setting->form == NICE ? INT32_MIN : 0, value, error);
    case LIMIT:
        return set_limit(job, text, sign, error);
    case MOMENT:
        return calendar_parse(text, now, zone, TENSE_FUTURE, value, error);
    case MEMORY:
        return set_memory(&job->asked, value, text, error);
    case GRES:
        job->asked.gpus = job->asked.gpus_per_node = job->asked.gpus_per_task = 0;
        g_clear_pointer(&job->shape.gpu_type, g_free);
        return gres_parse(*text ? text : NULL, job, error);
    case MAIL:
        return mail_types_parse(text, value, error);
    case REQUEUE:
        if (!read_number(text, 0, &number, error))
            return false;
        job->requeue = number ? REQUEUE_IF_LOST : REQUEUE_NEVER;
        return true;
    }
    return true;
}

bool job_edit(Job *draft, char *const *texts, Instant now, GTimeZone *zone, GError **error)
{
    for (; texts && *texts; texts++) {
        size_t length = strcspn(*texts, "+-=");
        const char *mark = *texts + length;
        int sign = *mark == '+' ? 1 : *mark == '-' ? -1 : 0;
        g_autofree char *name = g_strndup(*texts, length);
        const struct Setting *setting = find(name, error);
        if (!setting)
            return false;
        if (mark[sign != 0] != '=' || (sign && setting->form != LIMIT))
            return fail(error, ERROR_USAGE, "write %s=VALUE", setting->name);
        if (job_is_running(draft) && !setting->while_running)
            return fail(error, ERROR_JOB_STATE, "%s cannot change once the job has started",
                        setting->name);
        if (!set(draft, setting, mark + 1 + (sign != 0), sign, now, zone, error)) {
            g_prefix_error(error, "%s: ", setting->name);
            return false;
        }
    }
    return true;
}
