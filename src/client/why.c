#include "client/why.h"

#include "base/error.h"
#include "base/log.h"
#include "client/client.h"
#include "syntax/job_ref.h"
#include "text/wait_text.h"

#include <inttypes.h>

/* Slurm numbers the parts of a heterogeneous job one after another. */
static bool parse_het_id(const char *word, int64_t *first, int64_t *offset)
{
    g_auto(GStrv) parts = g_strsplit(word, "+", -1);
    return g_strv_length(parts) == 2 &&
           g_ascii_string_to_signed(parts[0], 10, 1, UINT32_MAX, first, NULL) &&
           g_ascii_string_to_signed(parts[1], 10, 0, UINT16_MAX, offset, NULL);
}

bool why_is_job_id(const char *word)
{
    g_auto(JobRef) ref = {0};
    return parse_het_id(word, &(int64_t){0}, &(int64_t){0}) || job_ref_parse(word, &ref);
}

json_t *why_ask(const char *id, GError **error)
{
    int64_t first = 0;
    int64_t offset = 0;
    if (!parse_het_id(id, &first, &offset))
        return client_report("why", id, error);
    g_autofree char *own_id = g_strdup_printf("%" PRId64, first + offset);
    g_autofree char *label = g_strdup_printf("%" PRId64 "+%" PRId64, first, offset);
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) report = why_ask(own_id, &failure);
    if (json_is_at(report, "het_job", label))
        return g_steal_pointer(&report);
    if (failure && failure->code != ERROR_NO_SUCH_JOB)
        return fail_null(error, failure->code, "%s", failure->message);
    return fail_null(error, ERROR_NO_SUCH_JOB, "there is no job %s; squeue lists those that wait",
                     label);
}

const char *why_label(const json_t *report)
{
    const char *part = json_text_at(report, "het_job");
    return part ? part : json_text_at(json_object_get(report, "job"), "label");
}

void why_print(const char *lead, const json_t *paragraphs)
{
    FOR_EACH_JSON(paragraph, paragraphs)
        output_print(lead, "%s", json_text_at(paragraph, "text"));
}

void why_print_start(const Output *out)
{
    g_autoptr(json_t) start = wait_text_start(OUTPUT_LOCALE(out), out->report);
    why_print("", start);
}

void why_print_request(Output *out)
{
    const json_t *job = json_object_get(out->report, "job");
    Duration limit = json_duration_at(job, "time_limit_seconds");
    if (limit == UNLIMITED)
        print_text("It asks for %s, with no time limit.", output_resources(out, job));
    else
        print_text("It asks for %s, for %s.", output_resources(out, job),
                   output_duration(out, limit));
}

bool why_log_wait(int64_t id, const char *lead, void (*before)(int64_t id))
{
    g_autofree char *label = g_strdup_printf("%" PRId64, id);
    g_autoptr(json_t) report = why_ask(label, NULL);
    if (!json_is_at(json_object_get(report, "job"), "state", "PENDING"))
        return false;
    if (before)
        before(id);
    FOR_EACH_JSON(cause, json_find(report, "sentences.causes"))
        log_line("%s%s", lead, json_text_at(cause, "text"));
    if (json_is_object(json_object_get(report, "forecast")))
        log_line("%s%s 'fatia why %s' says more.", lead,
                 json_string_value(json_find(report, "sentences.start.0.text")), label);
    return true;
}

const char *why_explain_factor(const json_t *object)
{
    if (json_is_at(object, "algorithm", "group_first"))
        return "The factor depends most on the group's use. It is 0.5 when use equals the share.";
    if (json_is_at(object, "algorithm", "fair_tree"))
        return "A factor is a rank, from 1 down.";
    return "The factor is 0.5 when use equals the share.";
}
