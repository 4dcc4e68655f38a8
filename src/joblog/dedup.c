#include "joblog/dedup.h"

#include "base/idset.h"

#include <inttypes.h>
#include <string.h>

static const char REASON[] = "it repeats the run of another row";

/* A row with one or more of an array's tasks. */
typedef struct {
    guint index;
    int64_t line;
} ArrayRow;

Dedup dedup_create(Log *log)
{
    return (Dedup){
        log, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref)};
}

void dedup_clear(Dedup *dedup)
{
    g_hash_table_unref(dedup->indices);
    g_hash_table_unref(dedup->arrays);
}

static Run *run_at(const Dedup *dedup, guint index)
{
    return &g_array_index(dedup->log->runs, Run, index);
}

/* An id alone does not identify a run, as jobs are requeued and ids wrap round. */
static char *identify(const char *cluster, const char *id, size_t length, Seconds submit,
                      Seconds start)
{
    return g_strdup_printf("%s %.*s %" PRId64 " %" PRId64, cluster ? cluster : "", (int)length, id,
                           submit, start);
}

static Run *look_up(const Dedup *dedup, const char *key)
{
    guint index = GPOINTER_TO_UINT(g_hash_table_lookup(dedup->indices, key));
    return index ? run_at(dedup, index - 1) : NULL;
}

/* Whether two rows of one job, which have no start time in common, are of the same run. */
static bool is_same_run(const Run *earlier, const Run *run)
{
    if (run->start != NOT_KNOWN)
        return earlier->state == JOB_PENDING;
    return earlier->start == NOT_KNOWN ||
           (run->state == JOB_PENDING && earlier->state != JOB_REQUEUED);
}

/* Returns an earlier row of the same run. If there is none, notes the index that this will get. */
static Run *find_earlier(Dedup *dedup, const Run *run, const char *cluster)
{
    size_t length = strlen(run->id);
    g_autofree char *this_run = identify(cluster, run->id, length, run->submit, run->start);
    Run *earlier = run->start == NOT_KNOWN ? NULL : look_up(dedup, this_run);
    if (earlier)
        return earlier;
    char *latest_run = identify(cluster, run->id, length, run->submit, NOT_KNOWN);
    earlier = look_up(dedup, latest_run);
    if (earlier && !is_same_run(earlier, run))
        earlier = NULL;
    guint index = earlier ? (guint)(earlier - run_at(dedup, 0)) : dedup->log->runs->len;
    g_hash_table_insert(dedup->indices, latest_run, GUINT_TO_POINTER(index + 1));
    g_hash_table_insert(dedup->indices, g_steal_pointer(&this_run), GUINT_TO_POINTER(index + 1));
    return earlier;
}

static void remember_part(Dedup *dedup, const Run *run, const char *cluster, int64_t line)
{
    size_t digits = strspn(run->id, G_CSET_DIGITS);
    if (!digits || run->id[digits] != '_')
        return;
    g_autofree char *key = identify(cluster, run->id, digits, run->submit, NOT_KNOWN);
    GArray *parts = g_hash_table_lookup(dedup->arrays, key);
    if (!parts)
        g_hash_table_insert(dedup->arrays, g_steal_pointer(&key),
                            parts = g_array_new(FALSE, FALSE, sizeof(ArrayRow)));
    g_array_append_vals(parts, &(ArrayRow){dedup->log->runs->len, line}, 1);
}

static int progress_of(const Run *run)
{
    return (run->state != JOB_PENDING) + (run->state >= JOB_COMPLETED);
}

void dedup_add(Dedup *dedup, const Run *run, const char *cluster, int64_t line)
{
    bool is_identified =
        run_has_true_id(dedup->log, run) && (run->submit != NOT_KNOWN || run->start != NOT_KNOWN);
    Run *earlier = is_identified ? find_earlier(dedup, run, cluster) : NULL;
    if (earlier) {
        if (progress_of(run) >= progress_of(earlier))
            *earlier = *run;
        log_skip(dedup->log, line, REASON, NULL);
        return;
    }
    if (is_identified)
        remember_part(dedup, run, cluster, line);
    g_array_append_vals(dedup->log->runs, run, 1);
}

/* Single tasks come first, then ranges that have ended, and then those that wait. */
static int by_trust(const void *a, const void *b, void *dedup)
{
    const Run *x = run_at(dedup, ((const ArrayRow *)a)->index);
    const Run *y = run_at(dedup, ((const ArrayRow *)b)->index);
    int by_form = COMPARE(strchr(x->id, '[') != NULL, strchr(y->id, '[') != NULL);
    return by_form ? by_form : COMPARE(progress_of(y), progress_of(x));
}

/* Removes the tasks that earlier rows had. `seen_in` maps a task to the last array that had it. */
static void trim_part(Dedup *dedup, const ArrayRow *part, const GArray *array, const void **seen_in)
{
    Run *run = run_at(dedup, part->index);
    g_autoptr(GArray) tasks = run_tasks(run->id);
    guint kept = 0;
    for (guint i = 0; tasks && i < tasks->len; i++) {
        unsigned task = g_array_index(tasks, unsigned, i);
        if (seen_in[task] != array)
            g_array_index(tasks, unsigned, kept++) = task;
        seen_in[task] = array;
    }
    if (!tasks || kept == tasks->len || !strchr(run->id, '['))
        return;
    run->count = kept;
    if (!kept) {
        log_skip(dedup->log, part->line, REASON, NULL);
        return;
    }
    g_autofree char *list = idset_format(g_array_set_size(tasks, kept));
    g_autofree char *id = g_strdup_printf("%.*s[%s]", (int)strcspn(run->id, "["), run->id, list);
    run->id = g_string_chunk_insert(dedup->log->texts, id);
}

void dedup_finish(Dedup *dedup)
{
    g_autofree const void **seen_in = g_new0(const void *, MAX_ID + 1);
    FOR_EACH_VALUE(GArray, parts, dedup->arrays) {
        g_array_sort_with_data(parts, by_trust, dedup);
        for (guint i = 0; parts->len > 1 && i < parts->len; i++)
            trim_part(dedup, &g_array_index(parts, ArrayRow, i), parts, seen_in);
    }
    guint kept = 0;
    FOR_EACH_RUN(run, dedup->log)
        if (run->count)
            *run_at(dedup, kept++) = *run;
    g_array_set_size(dedup->log->runs, kept);
}
