#include "joblog/log.h"

#include "base/heap.h"
#include "base/idset.h"
#include "base/text.h"

#include <string.h>

enum {
    MAX_LINES = 1000,             /* This many are listed for one reason. */
    MAX_SIMILAR_NAME_BYTES = 256, /* Normalising a name may cost the square of its length. */
};

static void skips_destroy(void *item)
{
    Skips *skips = item;
    g_free(skips->reason);
    g_free(skips->example);
    g_array_unref(skips->lines);
    g_free(skips);
}

Log *log_create(const char *path, GTimeZone *zone)
{
    Log *log = NEW(Log, .path = g_strdup(path), .runs = g_array_new(FALSE, FALSE, sizeof(Run)),
                   .zone = g_time_zone_ref(zone), .has_ids = true,
                   .skips = g_ptr_array_new_with_free_func(skips_destroy),
                   .notes = g_ptr_array_new_with_free_func(g_free), .names = g_ptr_array_new(),
                   .name_indices = g_hash_table_new(g_str_hash, g_str_equal),
                   .texts = g_string_chunk_new(1 << 16));
    g_ptr_array_add(log->names, "unknown");
    return log;
}

void log_destroy(Log *log)
{
    g_free(log->path);
    g_array_unref(log->runs);
    g_time_zone_unref(log->zone);
    g_ptr_array_unref(log->skips);
    g_ptr_array_unref(log->notes);
    g_ptr_array_unref(log->names);
    g_hash_table_unref(log->name_indices);
    g_string_chunk_free(log->texts);
    g_free(log);
}

Name log_intern(Log *log, const char *text)
{
    if (!text || !*text)
        return 0;
    Name name = GPOINTER_TO_UINT(g_hash_table_lookup(log->name_indices, text));
    if (name)
        return name;
    char *kept = g_string_chunk_insert(log->texts, text);
    g_hash_table_insert(log->name_indices, kept, GUINT_TO_POINTER(log->names->len));
    g_ptr_array_add(log->names, kept);
    return log->names->len - 1;
}

const char *log_name(const Log *log, Name name)
{
    return log->names->pdata[name];
}

void log_skip(Log *log, int64_t line, const char *reason, const char *example)
{
    Skips *found = NULL;
    FOR_EACH(Skips, skips, log->skips)
        if (g_str_equal(skips->reason, reason))
            found = skips;
    if (!found) {
        g_autofree char *start = g_strndup(example, 80);
        found = NEW(Skips, g_strdup(reason), start ? text_printable(start) : NULL, 0,
                    g_array_new(FALSE, FALSE, sizeof line));
        g_ptr_array_add(log->skips, found);
    }
    if (found->count++ < MAX_LINES)
        g_array_append_val(found->lines, line);
}

void log_note(Log *log, const char *format, ...)
{
    g_autofree char *note = FORMAT_ARGUMENTS(format);
    if (!g_ptr_array_find_with_equal_func(log->notes, note, g_str_equal, NULL))
        g_ptr_array_add(log->notes, g_steal_pointer(&note));
}

static int by_submission(const void *a, const void *b)
{
    return COMPARE(((const Run *)a)->submit, ((const Run *)b)->submit);
}

/* Notes two users whose names differ only in case or encoding, since a cell may be mistyped. */
static void note_similar_users(Log *log)
{
    g_autoptr(GHashTable) plain = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree bool *is_seen = g_new0(bool, log->names->len);
    FOR_EACH_RUN(run, log) {
        if (!run->user || is_seen[run->user])
            continue;
        is_seen[run->user] = true;
        const char *name = log_name(log, run->user);
        if (strlen(name) > MAX_SIMILAR_NAME_BYTES)
            continue;
        g_autofree char *valid = g_utf8_make_valid(name, -1);
        g_autofree char *normal = g_utf8_normalize(valid, -1, G_NORMALIZE_ALL);
        char *key = g_strchomp(g_strdelimit(g_utf8_casefold(normal, -1), ".", ' '));
        const char *other = g_hash_table_lookup(plain, key);
        g_hash_table_insert(plain, key, (char *)name);
        if (other) {
            log_note(log, "The users '%.60s' and '%.60s' look alike, but count as two.", other,
                     name);
            return;
        }
    }
}

void log_finish(Log *log)
{
    note_similar_users(log);
    bool is_in_order = true;
    for (guint i = 1; is_in_order && i < log->runs->len; i++)
        is_in_order = by_submission(&g_array_index(log->runs, Run, i - 1),
                                    &g_array_index(log->runs, Run, i)) <= 0;
    if (!is_in_order)
        g_array_sort(log->runs, by_submission); /* The sort is stable. */
}

int64_t log_job_count(const Log *log)
{
    int64_t count = 0;
    FOR_EACH_RUN(run, log)
        count += run->count;
    return count;
}

Resources log_peak_use(const Log *log)
{
    g_auto(Heap) starts = {0};
    g_auto(Heap) ends = {0};
    Resources peak = {0};
    FOR_EACH_RUN(run, log) {
        if (run->start == NOT_KNOWN || run->length == NOT_KNOWN)
            continue;
        heap_push(&starts, run->start, run);
        peak = (Resources){MAX(peak.cpus, run->cpus), 0, MAX(peak.gpus, run->gpus)};
    }
    Resources held = {0};
    for (Run *run; (run = heap_pop_until(&starts, INT64_MAX));) {
        held = resources_add(held, (Resources){run->cpus, 0, run->gpus});
        heap_push(&ends, run->start + run->length, run);
        for (const Run *ended; (ended = heap_pop_until(&ends, run->start));)
            held = resources_add(held, (Resources){-ended->cpus, 0, -ended->gpus});
        peak = (Resources){MAX(peak.cpus, held.cpus), 0, MAX(peak.gpus, held.gpus)};
    }
    return peak;
}

char *run_task_set(const char *id)
{
    const char *list = id + strspn(id, G_CSET_DIGITS);
    if (list == id || *list != '_')
        return NULL;
    list += 1 + (list[1] == '[');
    g_autofree char *numbers = g_strndup(list, strcspn(list, "%]"));
    char *set = NULL;
    /* Slurm writes no ranges that cross, so each row is allowed few. */
    idset_normalize(numbers, &(int64_t){1000}, &set);
    return set;
}

GArray *run_tasks(const char *id)
{
    g_autofree char *set = run_task_set(id);
    return set ? idset_parse(set) : NULL;
}
