#include "cmd/slurm/job_fields.h"

#include "base/calendar.h"
#include "base/foreach.h"
#include "base/size.h"
#include "model/array.h"
#include "os/user.h"
#include "syntax/file_patterns.h"
#include "syntax/job_ref.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* This does not use printf, which took a seventh of squeue's time. */
char *format_number(int64_t number)
{
    char text[sizeof "-9223372036854775808"] = "";
    char *first = text + sizeof text - 1;
    for (int64_t rest = number; rest || !*first; rest /= 10)
        *--first = (char)('0' + ABS(rest % 10));
    if (number < 0)
        *--first = '-';
    return g_strdup(first);
}

char *format_time(const JobList *list, Instant instant, const char *absent)
{
    const char *format = g_getenv("SLURM_TIME_FORMAT");
    return instant ? calendar_format(instant, list->zone,
                                     format && strchr(format, '%') ? format : "%FT%T")
                   : g_strdup(absent);
}

static Instant expected_start(const JobRow *row)
{
    const Job *job = &row->job;
    Instant now = row->list->site.now;
    if (row->status.likely_start)
        return row->status.likely_start;
    if (job->state == JOB_PENDING && job->spec.begin_time > now)
        return job->spec.begin_time;
    if (job->start_time)
        return job->start_time;
    /* A start that is planned behind a job without a time limit is not an estimate. */
    return row->status.planned_start - now < UNLIMITED / 2 ? row->status.planned_start : 0;
}

static Instant expected_end(const JobRow *row)
{
    Instant start = expected_start(row);
    Duration limit = row->job.shape.time_limit;
    return row->job.end_time || !start || limit == UNLIMITED ? row->job.end_time : start + limit;
}

char *job_field_step_id(char *job, const Step *step)
{
    g_autofree char *owned = job;
    g_autofree char *label = step_label(step->number);
    return g_strconcat(owned, ".", label, NULL);
}

Duration job_field_step_elapsed(const JobRow *row, const Step *step)
{
    return MAX((step->end_time ? step->end_time : row->list->site.now) - step->start_time, 0);
}

bool job_field_is_chosen(const GArray *refs, const Job *job, const Step *step)
{
    if (!refs)
        return true;
    FOR_EACH_ELEMENT(const JobRef, ref, refs)
        if ((ref->step == NO_STEP || (step && step->number == ref->step)) &&
            job_ref_matches(ref, job))
            return true;
    return false;
}

double job_field_billing(const JobRow *row)
{
    Resources total = job_total(&row->job);
    return row->job.start_time ? row->job.billing
                               : resources_cost(&total, &row->list->site.billing);
}

void print_date_line(Instant now, GTimeZone *zone)
{
    g_autofree char *date = calendar_format(now, zone, "%a %b %d %T %Y");
    puts(date);
}

static char *describe_gpus(const char *type, int64_t count)
{
    if (!count)
        return NULL;
    return g_strdup_printf("gres:gpu:%s%s%" PRId64, type ? type : "", type ? ":" : "", count);
}

static char *describe_min_memory(const Job *job)
{
    if (job->spec.request.memory == ALL_MEMORY)
        return g_strdup("0");
    return size_format(job_memory_per_cpu(job) ? job_memory_per_cpu(job) : job->shape.each.memory);
}

static char *describe_tres(const JobRow *row)
{
    Resources total = job_total(&row->job);
    g_autofree char *memory = size_format(total.memory);
    GString *tres = g_string_new(NULL);
    g_string_printf(tres, "cpu=%" PRId64 ",mem=%s,node=%" PRId64 ",billing=%" PRId64, total.cpus,
                    memory, row->job.shape.nodes, (int64_t)job_field_billing(row));
    if (total.gpus)
        g_string_append_printf(tres, ",gres/gpu=%" PRId64, total.gpus);
    return g_string_free(tres, FALSE);
}

static char *describe_system_comment(const Job *job)
{
    if (job->failure)
        return g_strdup(job->failure);
    return job->state == JOB_PENDING && job->owner_state != USER_VALID
               ? user_state_describe(job->owner_state, job->user, job->uid)
               : job_note(job);
}

static char *describe_worst_step(const JobRow *row)
{
    const Step *worst = &(Step){0};
    FOR_EACH(const Step, step, row->steps)
        if (step->number >= 0 && (step->exit_code << 8 | step->exit_signal) >
                                     (worst->exit_code << 8 | worst->exit_signal))
            worst = step;
    return g_strdup_printf("%u:%u", worst->exit_code, worst->exit_signal);
}

static char *read_member(const Job *job, int field)
{
    const void *member = (const char *)job + ~field / MEMBER_TYPE_COUNT;
    int type = ~field % MEMBER_TYPE_COUNT;
    if (type == MEMBER_TEXT)
        return g_strdup(*(char *const *)member);
    return format_number(type == MEMBER_INT64 ? *(const int64_t *)member
                                              : *(const unsigned *)member);
}

char *job_field_read(const JobRow *row, int field)
{
    const Job *job = &row->job;
    bool is_batch = job->spec.kind == KIND_BATCH;
    // clang-format off
    switch (field) {
    case JOB_FIELD_LABEL:             return job->array.tasks ? job_label(job) : format_number(job->id);
    case JOB_FIELD_ARRAY_ID:          return format_number(job->array.id ? job->array.id : job->id);
    case JOB_FIELD_ARRAY_TASKS:       return job->array.id ? array_describe_tasks(job) : NULL;
    case JOB_FIELD_REQUEUE:           return format_number(job->spec.requeue != REQUEUE_NEVER);
    case JOB_FIELD_IS_BATCH:          return format_number(is_batch);
    case JOB_FIELD_CPUS_PER_GPU:      return describe_gpus(NULL, job->spec.request.cpus_per_gpu);
    case JOB_FIELD_MEMORY_PER_GPU:    return describe_gpus(NULL, job->spec.request.memory_per_gpu / MIB);
    case JOB_FIELD_SYSTEM_COMMENT:    return describe_system_comment(job);
    case JOB_FIELD_DERIVED_EXIT_CODE: return describe_worst_step(row);
    case JOB_FIELD_GROUP:             return group_name(job->gid);
    case JOB_FIELD_RESERVATION:       return g_strdup(job_reservation(job));
    case JOB_FIELD_CLUSTER:           return g_strdup(row->list->site.cluster);
    case JOB_FIELD_STDIN:             return is_batch ? job_stream_path(job, STDIN_FILENO) : NULL;
    case JOB_FIELD_STDOUT:            return is_batch ? job_stream_path(job, STDOUT_FILENO) : NULL;
    case JOB_FIELD_STDERR:            return is_batch ? job_stream_path(job, STDERR_FILENO) : NULL;
    case JOB_FIELD_STATE:             return g_strdup(job_state_name(job->state));
    case JOB_FIELD_STATE_CODE:        return g_strdup(job_state_code(job->state));
    case JOB_FIELD_REASON:            return g_strdup(queue_status_reason(&row->status, job));
    case JOB_FIELD_EXIT_CODE:         return g_strdup_printf("%u:%u", job->exit_code, job->exit_signal);
    case JOB_FIELD_PRIORITY:          return format_number(queue_status_whole_priority(&row->status, job));
    case JOB_FIELD_PRIORITY_FRACTION: return g_strdup_printf("%.14f",
        (double)queue_status_whole_priority(&row->status, job) / UINT32_MAX);
    case JOB_FIELD_CPUS:              return format_number(job_total(job).cpus);
    case JOB_FIELD_CPUS_PER_TASK:     return format_number(MAX(job->spec.request.cpus_per_task, 1));
    case JOB_FIELD_TASKS:             return format_number(job_task_count(job));
    case JOB_FIELD_MIN_MEMORY:        return describe_min_memory(job);
    case JOB_FIELD_TRES:              return describe_tres(row);
    case JOB_FIELD_GPUS_PER_NODE:     return describe_gpus(job->shape.gpu_type, job->spec.request.gpus_per_node);
    case JOB_FIELD_GPUS_PER_JOB:      return describe_gpus(job->shape.gpu_type, job->spec.request.gpus);
    case JOB_FIELD_GPUS_PER_TASK:     return describe_gpus(job->shape.gpu_type, job->spec.request.gpus_per_task);
    case JOB_FIELD_OVERSUBSCRIBE:     return g_strdup(job->shape.exclusive ? "NO" : "OK");
    case JOB_FIELD_BLANK:             return NULL;
    case JOB_FIELD_SUBMIT:            return format_time(row->list, job->submit_time, NULL);
    case JOB_FIELD_ELIGIBLE:          return format_time(row->list, job->eligible_time, NULL);
    case JOB_FIELD_START:             return format_time(row->list, expected_start(row), NULL);
    case JOB_FIELD_END:               return format_time(row->list, expected_end(row), NULL);
    case JOB_FIELD_DEADLINE:          return format_time(row->list, job->spec.deadline, NULL);
    default:                          return read_member(job, field);
    }
    // clang-format on
}
