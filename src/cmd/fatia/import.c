/* fatia import - a log's ended jobs, added to the daemon's history and usage. */
#include "analysis/analysis.h"
#include "cmd/fatia/document.h"
#include "cmd/fatia/log_source.h"

#include <inttypes.h>
#include <string.h>

enum { BATCH_BYTES = 2 << 20, MAX_TEXT_LENGTH = 255 };

typedef struct {
    json_int_t added, known, unfinished;
    int64_t first_key;
} ImportTotals;

static char *text_of(const char *text)
{
    return text ? g_strndup(text, MIN(strlen(text), MAX_TEXT_LENGTH)) : NULL;
}

static char *name_of(const Log *log, Name name)
{
    return name ? text_of(log_name(log, name)) : NULL;
}

/* A run without a true id is known by its user and times, and by how many before it share them. */
static int64_t count_twins(GHashTable *counts, const Log *log, const Run *run)
{
    if (run_has_true_id(log, run))
        return 0;
    char *key = g_strdup_printf("%u %" PRId64 " %" PRId64 " %" PRId64, run->user, run->submit,
                                run->start, run->end);
    int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, key)) + 1;
    g_hash_table_insert(counts, key, GINT_TO_POINTER(count));
    return count;
}

static void append_run(Message *request, const Log *log, const Run *run, int64_t twin,
                       int64_t first_key)
{
    ImportedRun imported = {
        .label = text_of(run->id),
        .name = text_of(run->title),
        .user = text_of(log_name(log, run->user)),
        .account = name_of(log, run->account),
        .partition = name_of(log, run->partition),
        .qos = name_of(log, run->qos),
        .gpu_type = name_of(log, run->gpu_type),
        .size = {run->cpus, run->memory, run->gpus},
        .time_limit = run->limit > 0 ? run->limit * SECOND : UNLIMITED,
        .submit_time = log_instant(log, run->submit),
        .start_time = run->start == NOT_KNOWN ? 0 : log_instant(log, run->start),
        .end_time = log_instant(log, run->end),
        .state = run->state,
        .occurrence = twin,
        .first_key = first_key,
    };
    record_write(request, imported_run_fields, &imported);
    record_clear(imported_run_fields, &imported);
}

/* Takes ownership of `request`, sends it, and adds the reply to `totals`. */
static bool send_batch(Message *request, ImportTotals *totals, GError **error)
{
    g_autoptr(json_t) reply = client_ask_json(request, error);
    totals->added += json_count_at(reply, "added");
    totals->known += json_count_at(reply, "known");
    totals->unfinished += json_count_at(reply, "unfit");
    if (!totals->first_key)
        totals->first_key = json_count_at(reply, "next_key");
    if (!reply && totals->added)
        g_prefix_error(error, "only a part was added, so import it again: ");
    return reply;
}

static bool send_runs(const Log *log, ImportTotals *totals, GError **error)
{
    if (log->origin == NOT_KNOWN)
        return fail(error, ERROR_FAILED,
                    "%s has no submit times on a calendar; it needs a Submit column with dates, or "
                    "in SWF a UnixStartTime line",
                    log->path);
    g_autoptr(GHashTable) twins = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Message *request = message_create(MESSAGE_IMPORT);
    FOR_EACH_RUN(run, log) {
        if (run->submit == NOT_KNOWN || run->end == NOT_KNOWN)
            totals->unfinished += run->count;
        else
            append_run(request, log, run, count_twins(twins, log, run), totals->first_key);
        if (request->len < BATCH_BYTES)
            continue;
        show_progress("Importing", run_index, log->runs->len);
        if (!send_batch(request, totals, error))
            return false;
        request = message_create(MESSAGE_IMPORT);
    }
    return send_batch(request, totals, error);
}

static void print_import(Document *doc)
{
    document_print_input_summary(doc);
    document_fill(doc, doc->out.report,
                  "Added to the history: {jobs_added:count}. There already: {jobs_known:count}. "
                  "Left out, as they have not ended or lack a time: {jobs_left_out:count}.");
}

bool command_import(const Invocation *invocation, GError **error)
{
    ImportTotals totals = {0};
    /* Send an empty batch first, so that a refusal comes before a long read. */
    if (!send_batch(message_create(MESSAGE_IMPORT), &totals, error))
        return false;
    g_autoptr(Log) log = source_load(&invocation->command, error);
    bool is_sent = log && send_runs(log, &totals, error);
    show_progress(NULL, 0, 0);
    if (!is_sent)
        return false;
    g_autoptr(json_t) report = analysis_of_reading(log);
    JSON_SET(report, {"jobs_added", json_integer(totals.added)},
             {"jobs_known", json_integer(totals.known)},
             {"jobs_left_out", json_integer(totals.unfinished)});
    return document_publish(report, invocation, NULL, print_import, error);
}
