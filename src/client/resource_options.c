#include "client/resource_options.h"

#include "base/error.h"
#include "base/size.h"
#include "syntax/gres.h"
#include "syntax/hostlist.h"

#include <string.h>

enum { DEFAULT_NICE = 100 };

static bool read_number(const char *text, int64_t minimum, int64_t *number)
{
    return g_ascii_string_to_signed(text, 10, minimum, INT32_MAX, number, NULL);
}

bool request_read_count(const JobOptions *options, JobOption option, int64_t *count, GError **error)
{
    const char *text = options->value[option];
    /* In a range of nodes, only the lower end counts. */
    g_autofree char *first =
        text ? g_strndup(text, option == OPT_NODES ? strcspn(text, "-") : strlen(text)) : NULL;
    return !text || read_number(first, 1, count) ||
           fail(error, ERROR_FAILED,
                "Invalid numeric value \"%s\" for --%s; give a whole number of at least 1", text,
                job_option_name(option));
}

bool request_invalid(JobOption option, GError **error)
{
    g_prefix_error(error, "Invalid --%s specification: ", job_option_name(option));
    return false;
}

/* Reads --mem, --mem-per-cpu or --mem-per-gpu, whichever has the latest source. */
static bool read_memory(const JobOptions *options, ResourceRequest *request, GError **error)
{
    static const JobOption names[] = {OPT_MEM, OPT_MEM_PER_CPU, OPT_MEM_PER_GPU};
    int64_t *const sizes[] = {&request->memory, &request->memory_per_cpu, &request->memory_per_gpu};
    const Source *source = options->source;
    Source latest = MAX(source[OPT_MEM], MAX(source[OPT_MEM_PER_CPU], source[OPT_MEM_PER_GPU]));
    int given = 0;
    for (size_t i = 0; latest && i < G_N_ELEMENTS(names); i++) {
        if (source[names[i]] != latest)
            continue;
        given++;
        if (!size_parse_slurm(options->value[names[i]], sizes[i], error))
            return request_invalid(names[i], error);
        if (*sizes[i] == 0)
            request->memory = ALL_MEMORY;
    }
    return given <= 1 ||
           fail(error, ERROR_FAILED,
                "--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive; keep one");
}

static bool reconcile_gpus(ResourceRequest *request, int64_t tasks_per_gpu, bool is_step,
                           GError **error)
{
    if (!request->tasks && request->gpus_per_task && request->gpus)
        request->tasks = MAX(request->gpus / request->gpus_per_task, 1);
    int64_t gpus = MAX(request->gpus, request->gpus_per_node);
    if (tasks_per_gpu && !request->tasks)
        request->tasks = tasks_per_gpu * gpus;
    else if (tasks_per_gpu && !gpus)
        request->gpus = (request->tasks + tasks_per_gpu - 1) / tasks_per_gpu;

    if (is_step) /* a step takes what is missing from its job */
        return true;
    const char *conflict = NULL;
    if (request->gpus_per_task && !request->tasks && !request->tasks_per_node)
        conflict = "--gpus-per-task needs --ntasks or --gpus; add one";
    else if (request->gpus && request->gpus < request->gpus_per_node)
        conflict = "--gpus is less than --gres or --gpus-per-node; keep one";
    else if (request->cpus_per_gpu && request->cpus_per_task)
        conflict = "--cpus-per-gpu is mutually exclusive with --cpus-per-task; keep one";
    else if ((request->memory_per_gpu || request->cpus_per_gpu || tasks_per_gpu) && !gpus &&
             !request->gpus && !request->gpus_per_task)
        conflict = "a value is given per GPU, but the job asks for no GPU; add --gpus";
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

/* A job always gets its whole limit, so --time-min is only checked. */
static bool read_times(const char *const *value, ResourceRequest *request, GError **error)
{
    Duration minimum = 0;
    if (value[OPT_TIME] && !duration_parse_slurm(value[OPT_TIME], &request->time_limit, error))
        return request_invalid(OPT_TIME, error);
    if (value[OPT_TIME_MIN] && !duration_parse_slurm(value[OPT_TIME_MIN], &minimum, error))
        return request_invalid(OPT_TIME_MIN, error);
    return !request->time_limit || minimum == UNLIMITED || minimum <= request->time_limit ||
           fail(error, ERROR_FAILED,
                "Invalid time-min specification: it is longer than --time; lower it");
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
    ResourceRequest *request = &spec->request;
    const char *const *value = options->value;
    char **gpu_type = &spec->initial.gpu_type;
    int64_t tasks_per_gpu = 0;
    return read_times(value, request, error) && read_memory(options, request, error) &&
           request_read_count(options, OPT_NODES, &request->nodes, error) &&
           request_read_count(options, OPT_TASKS, &request->tasks, error) &&
           request_read_count(options, OPT_TASKS_PER_NODE, &request->tasks_per_node, error) &&
           request_read_count(options, OPT_TASKS_PER_GPU, &tasks_per_gpu, error) &&
           request_read_count(options, OPT_CPUS_PER_TASK, &request->cpus_per_task, error) &&
           request_read_count(options, OPT_CPUS_PER_GPU, &request->cpus_per_gpu, error) &&
           request_read_count(options, OPT_MIN_CPUS, &request->min_cpus, error) &&
           (options->source[OPT_GRES] < options->source[OPT_GPUS_PER_NODE]
                ? gpu_count_parse(value[OPT_GPUS_PER_NODE], gpu_type, &request->gpus_per_node,
                                  error)
                : read_gres(options, spec, error)) &&
           gpu_count_parse(value[OPT_GPUS], gpu_type, &request->gpus, error) &&
           gpu_count_parse(value[OPT_GPUS_PER_TASK], gpu_type, &request->gpus_per_task, error) &&
           reconcile_gpus(request, tasks_per_gpu, is_step, error) &&
           read_placement(options, spec, error);
}
