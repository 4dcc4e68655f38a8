#include "client/resource_options.h"

#include "base/error.h"
#include "base/size.h"
#include "syntax/gres.h"
#include "syntax/hostlist.h"

#include <string.h>

enum { DEFAULT_NICE = 100 };

static bool read_number(const char *text, int64_t least, int64_t *number)
{
    return g_ascii_string_to_signed(text, 10, least, INT32_MAX, number, NULL);
}

bool request_read_count(const JobOptions *options, JobOption option, int64_t *count, GError **error)
{
    const char *text = options->value[option];
    /* Of a range of nodes, the fewest will do. */
    g_autofree char *first =
        text ? g_strndup(text, option == OPT_NODES ? strcspn(text, "-") : strlen(text)) : NULL;
    return !text || read_number(first, 1, count) ||
           fail(error, ERROR_FAILED,
                "Invalid numeric value \"%s\" for --%s; give a whole number from 1", text,
                job_option_name(option));
}

bool request_invalid(JobOption option, GError **error)
{
    g_prefix_error(error, "Invalid --%s specification: ", job_option_name(option));
    return false;
}

/* Of the three options, that from the latest source counts. */
static bool read_memory(const JobOptions *options, ResourceRequest *asked, GError **error)
{
    static const JobOption names[] = {OPT_MEM, OPT_MEM_PER_CPU, OPT_MEM_PER_GPU};
    int64_t *const figures[] = {&asked->memory, &asked->memory_per_cpu, &asked->memory_per_gpu};
    const Source *source = options->source;
    Source latest = MAX(source[OPT_MEM], MAX(source[OPT_MEM_PER_CPU], source[OPT_MEM_PER_GPU]));
    int given = 0;
    for (size_t i = 0; latest && i < G_N_ELEMENTS(names); i++) {
        if (source[names[i]] != latest)
            continue;
        given++;
        if (!size_parse_slurm(options->value[names[i]], figures[i], error))
            return request_invalid(names[i], error);
        if (*figures[i] == 0)
            asked->memory = ALL_MEMORY;
    }
    return given <= 1 ||
           fail(error, ERROR_FAILED,
                "--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive; keep one");
}

static bool reconcile_gpus(ResourceRequest *asked, int64_t tasks_per_gpu, bool is_step,
                           GError **error)
{
    if (!asked->tasks && asked->gpus_per_task && asked->gpus)
        asked->tasks = MAX(asked->gpus / asked->gpus_per_task, 1);
    int64_t gpus = MAX(asked->gpus, asked->gpus_per_node);
    if (tasks_per_gpu && !asked->tasks)
        asked->tasks = tasks_per_gpu * gpus;
    else if (tasks_per_gpu && !gpus)
        asked->gpus = (asked->tasks + tasks_per_gpu - 1) / tasks_per_gpu;

    if (is_step) /* what it leaves out comes from its job */
        return true;
    const char *conflict = NULL;
    if (asked->gpus_per_task && !asked->tasks && !asked->tasks_per_node)
        conflict = "--gpus-per-task needs --ntasks or --gpus; add one";
    else if (asked->gpus && asked->gpus < asked->gpus_per_node)
        conflict = "--gpus is less than --gres or --gpus-per-node; keep one";
    else if (asked->cpus_per_gpu && asked->cpus_per_task)
        conflict = "--cpus-per-gpu is mutually exclusive with --cpus-per-task; keep one";
    else if ((asked->memory_per_gpu || asked->cpus_per_gpu || tasks_per_gpu) && !gpus &&
             !asked->gpus && !asked->gpus_per_task)
        conflict = "a figure is given per GPU, but the job asks for none; add --gpus";
    return !conflict || fail(error, ERROR_FAILED, BAD_GRES "%s", conflict);
}

static bool read_placement(const JobOptions *options, JobSpec *spec, GError **error)
{
    const char *exclusive = options->value[OPT_EXCLUSIVE];
    if (exclusive && (g_str_equal(exclusive, "user") || g_str_equal(exclusive, "mcs")))
        return fail(error, ERROR_FAILED,
                    "--exclusive=%s cannot be used; plain --exclusive takes the whole node",
                    exclusive);
    spec->initial.exclusive =
        exclusive && options->source[OPT_OVERSUBSCRIBE] <= options->source[OPT_EXCLUSIVE];
    spec->request.overcommit = options->value[OPT_OVERCOMMIT];
    g_auto(GStrv) nodes = NULL;
    hostlist_add(&nodes, options->value[OPT_NODE_LIST] ? options->value[OPT_NODE_LIST] : "");
    spec->initial.only_node = *nodes ? g_strjoinv(",", nodes) : NULL;

    const char *nice = options->value[OPT_NICE];
    spec->nice = nice ? DEFAULT_NICE : 0;
    return !nice || !*nice || read_number(nice, INT32_MIN, &spec->nice) ||
           fail(error, ERROR_FAILED, "Invalid --nice value '%s'; give a whole number", nice);
}

static bool read_time(const JobOptions *options, JobOption option, Duration *time, GError **error)
{
    return !options->value[option] || duration_parse_slurm(options->value[option], time, error) ||
           request_invalid(option, error);
}

/* A job always gets its whole limit, so --time-min is only checked. */
static bool read_times(const JobOptions *options, ResourceRequest *asked, GError **error)
{
    Duration least = 0;
    return read_time(options, OPT_TIME, &asked->time_limit, error) &&
           read_time(options, OPT_TIME_MIN, &least, error) &&
           (!asked->time_limit || least == UNLIMITED || least <= asked->time_limit ||
            fail(error, ERROR_FAILED,
                 "Invalid time-min specification: it is over --time; lower it"));
}

/* A real Slurm may have other GRES than GPUs, which are left to it. */
static bool read_gres(const JobOptions *options, JobSpec *spec, GError **error)
{
    const char *text = options->value[OPT_GRES];
    if (!text || !options->is_for_slurm)
        return gres_parse(text, &spec->initial.gpu_type, &spec->request.gpus_per_node, error);
    g_auto(GStrv) entries = g_strsplit(text, ",", -1);
    for (char **entry = entries; *entry; entry++)
        if (g_regex_match_simple("^(gres:)?gpu($|:)", *entry, G_REGEX_RAW, 0) &&
            !gres_parse(*entry, &spec->initial.gpu_type, &spec->request.gpus_per_node, error))
            return false;
    return true;
}

bool request_read(const JobOptions *options, bool is_step, JobSpec *spec, GError **error)
{
    ResourceRequest *asked = &spec->request;
    const char *const *value = options->value;
    char **gpu_type = &spec->initial.gpu_type;
    int64_t tasks_per_gpu = 0;
    return read_times(options, asked, error) && read_memory(options, asked, error) &&
           request_read_count(options, OPT_NODES, &asked->nodes, error) &&
           request_read_count(options, OPT_TASKS, &asked->tasks, error) &&
           request_read_count(options, OPT_TASKS_PER_NODE, &asked->tasks_per_node, error) &&
           request_read_count(options, OPT_TASKS_PER_GPU, &tasks_per_gpu, error) &&
           request_read_count(options, OPT_CPUS_PER_TASK, &asked->cpus_per_task, error) &&
           request_read_count(options, OPT_CPUS_PER_GPU, &asked->cpus_per_gpu, error) &&
           request_read_count(options, OPT_MIN_CPUS, &asked->min_cpus, error) &&
           (options->source[OPT_GRES] < options->source[OPT_GPUS_PER_NODE]
                ? gpu_count_parse(value[OPT_GPUS_PER_NODE], gpu_type, &asked->gpus_per_node, error)
                : read_gres(options, spec, error)) &&
           gpu_count_parse(value[OPT_GPUS], gpu_type, &asked->gpus, error) &&
           gpu_count_parse(value[OPT_GPUS_PER_TASK], gpu_type, &asked->gpus_per_task, error) &&
           reconcile_gpus(asked, tasks_per_gpu, is_step, error) &&
           read_placement(options, spec, error);
}
