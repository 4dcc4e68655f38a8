#include "cli/slurm/request.h"

#include "base/error.h"
#include "base/size.h"

#include <string.h>

#define BAD_GRES "Invalid generic resource (gres) specification: "

enum { DEFAULT_NICE = 100 };

static bool read_number(const char *text, int64_t least, int64_t *number)
{
    return g_ascii_string_to_signed(text, 10, least, INT32_MAX, number, NULL);
}

static bool read_count(const JobOptions *options, JobOption option, int64_t *count, GError **error)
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

static bool invalid(JobOption option, GError **error)
{
    g_prefix_error(error, "Invalid --%s specification: ", job_option_name(option));
    return false;
}

/* Of the three options, that from the latest source counts. */
static bool read_memory(const JobOptions *options, Request *asked, GError **error)
{
    int64_t *const figures[] = {&asked->memory, &asked->memory_per_cpu, &asked->memory_per_gpu};
    const Source *sources = &options->source[OPT_MEM];
    Source latest = MAX(sources[0], MAX(sources[1], sources[2]));
    int given = 0;
    for (int i = 0; latest && i < 3; i++) {
        if (sources[i] != latest)
            continue;
        given++;
        if (!size_parse_slurm(options->value[OPT_MEM + i], figures[i], error))
            return invalid(OPT_MEM + i, error);
        if (*figures[i] == 0)
            asked->memory = ALL_MEMORY;
    }
    return given <= 1 ||
           fail(error, ERROR_FAILED,
                "--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive; keep one");
}

/* Reads "2", "l40s" or "l40s:2". */
static bool read_gpu_count(const char *text, Job *job, int64_t *count, GError **error)
{
    if (!text || read_number(text, 0, count))
        return true;
    g_auto(GStrv) parts = g_strsplit(text, ":", 2);
    *count = 1;
    if (!parts[0] || !g_ascii_isalnum(*parts[0]) || (parts[1] && !read_number(parts[1], 0, count)))
        return fail(error, ERROR_FAILED,
                    BAD_GRES "'%s' is not a number of GPUs; write it like 2 or a100:2", text);
    if (*count > 0 && job->shape.gpu_type && !g_str_equal(job->shape.gpu_type, parts[0]))
        return fail(error, ERROR_FAILED,
                    BAD_GRES "a job's GPUs are of one type, or of any; name one type, or none");
    if (*count > 0 && !job->shape.gpu_type)
        job->shape.gpu_type = g_strdup(parts[0]);
    return true;
}

static bool read_gres(const char *text, Job *job, GError **error)
{
    if (!text || g_ascii_strcasecmp(text, "none") == 0)
        return true;
    g_auto(GStrv) items = g_strsplit(*text ? text : ",", ",", -1);
    for (char **item = items; *item; item++) {
        const char *name = *item + (g_str_has_prefix(*item, "gres:") ? strlen("gres:") : 0);
        if (!g_str_equal(name, "gpu") && !g_str_has_prefix(name, "gpu:"))
            return fail(error, ERROR_FAILED,
                        BAD_GRES
                        "'%s' is not known; write it like --gres=gpu:2 or --gres=gpu:a100:2",
                        *item);
        if (!read_gpu_count(name[strlen("gpu")] ? name + strlen("gpu:") : "1", job,
                            &job->asked.gpus_per_node, error))
            return false;
    }
    return true;
}

static bool reconcile_gpus(Request *asked, int64_t tasks_per_gpu, GError **error)
{
    if (!asked->tasks && asked->gpus_per_task && asked->gpus)
        asked->tasks = MAX(asked->gpus / asked->gpus_per_task, 1);
    int64_t gpus = MAX(asked->gpus, asked->gpus_per_node);
    if (tasks_per_gpu && !asked->tasks)
        asked->tasks = tasks_per_gpu * gpus;
    else if (tasks_per_gpu && !gpus)
        asked->gpus = (asked->tasks + tasks_per_gpu - 1) / tasks_per_gpu;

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

static bool read_placement(const JobOptions *options, Job *job, GError **error)
{
    const char *exclusive = options->value[OPT_EXCLUSIVE];
    if (exclusive && (g_str_equal(exclusive, "user") || g_str_equal(exclusive, "mcs")))
        return fail(error, ERROR_FAILED,
                    "--exclusive=%s cannot be used; plain --exclusive takes the whole node",
                    exclusive);
    job->shape.exclusive = exclusive != NULL;
    job->shape.only_node = g_strdup(options->value[OPT_NODE_LIST]);

    const char *nice = options->value[OPT_NICE];
    job->nice = nice ? DEFAULT_NICE : 0;
    return !nice || !*nice || read_number(nice, INT32_MIN, &job->nice) ||
           fail(error, ERROR_FAILED, "Invalid --nice value '%s'; give a whole number", nice);
}

static bool read_time(const JobOptions *options, JobOption option, Duration *time, GError **error)
{
    return !options->value[option] || duration_parse_slurm(options->value[option], time, error) ||
           invalid(option, error);
}

/* A job always gets its whole limit, so --time-min is only checked. */
static bool read_times(const JobOptions *options, Request *asked, GError **error)
{
    Duration least = 0;
    return read_time(options, OPT_TIME, &asked->time_limit, error) &&
           read_time(options, OPT_TIME_MIN, &least, error) &&
           (!asked->time_limit || least == UNLIMITED || least <= asked->time_limit ||
            fail(error, ERROR_FAILED,
                 "Invalid time-min specification: it is over --time; lower it"));
}

bool request_read(const JobOptions *options, Job *job, GError **error)
{
    Request *asked = &job->asked;
    const char *const *value = options->value;
    int64_t tasks_per_gpu = 0;
    return read_times(options, asked, error) && read_memory(options, asked, error) &&
           read_count(options, OPT_NODES, &asked->nodes, error) &&
           read_count(options, OPT_TASKS, &asked->tasks, error) &&
           read_count(options, OPT_TASKS_PER_NODE, &asked->tasks_per_node, error) &&
           read_count(options, OPT_TASKS_PER_GPU, &tasks_per_gpu, error) &&
           read_count(options, OPT_CPUS_PER_TASK, &asked->cpus_per_task, error) &&
           read_count(options, OPT_CPUS_PER_GPU, &asked->cpus_per_gpu, error) &&
           read_count(options, OPT_MIN_CPUS, &asked->min_cpus, error) &&
           (options->source[OPT_GRES] < options->source[OPT_GPUS_PER_NODE]
                ? read_gpu_count(value[OPT_GPUS_PER_NODE], job, &asked->gpus_per_node, error)
                : read_gres(value[OPT_GRES], job, error)) &&
           read_gpu_count(value[OPT_GPUS], job, &asked->gpus, error) &&
           read_gpu_count(value[OPT_GPUS_PER_TASK], job, &asked->gpus_per_task, error) &&
           reconcile_gpus(asked, tasks_per_gpu, error) && read_placement(options, job, error);
}
