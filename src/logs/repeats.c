#include "logs/repeats.h"

#include "base/each.h"
#include "base/numbers.h"

#include <inttypes.h>
#include <string.h>

static const char REASON[] = "it repeats the run of another row";

/* A row with one or more of an array's tasks. */
typedef struct {
    guint place;
    int64_t line;
} Part;

struct Repeats {
    Log *log;
    GHashTable *places; /* of each run, plus 1, by what identifies it */
    GHashTable *arrays; /* a GArray of Part, by the array's id and submit time */
};

Repeats *repeats_create(Log *log)
{
    Repeats *repeats = g_new(Repeats, 1);
    *repeats = (Repeats){
        log, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref)};
    return repeats;
}

void repeats_destroy(Repeats *repeats)
{
    g_hash_table_unref(repeats->places);
    g_hash_table_unref(repeats->arrays);
    g_free(repeats);
}

static Run *run_at(const Repeats *repeats, guint place)
{
    return &g_array_index(repeats->log->runs, Run, place);
}

/* An id alone does not identify a run, as jobs are requeued and ids wrap round. */
static char *identify(const char *cluster, const char *id, size_t length, Seconds submit,
                      Seconds start)
{
    return g_strdup_printf("%s %.*s %" PRId64 " %" PRId64, cluster ? cluster : "", (int)length, id,
                           submit, start);
}

static Run *look_up(const Repeats *repeats, const char *key)
{
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(repeats->places, key));
    return place ? run_at(repeats, place - 1) : NULL;
}

/* Of two rows of one job, with no start in common. */
static bool is_same_run(const Run *earlier, const Run *run)
{
    if (run->start != NOT_KNOWN)
        return earlier->state == JOB_PENDING;
    return earlier->start == NOT_KNOWN ||
           (run->state == JOB_PENDING && earlier->state != JOB_REQUEUED);
}

/* If there is none, the run is remembered at the place that it will get. */
static Run *find_earlier(Repeats *repeats, const Run *run, const char *cluster)
{
    size_t length = strlen(run->id);
    g_autofree char *this_run = identify(cluster, run->id, length, run->submit, run->start);
    Run *earlier = run->start == NOT_KNOWN ? NULL : look_up(repeats, this_run);
    if (earlier)
        return earlier;
    char *latest_run = identify(cluster, run->id, length, run->submit, NOT_KNOWN);
    earlier = look_up(repeats, latest_run);
    earlier = earlier && is_same_run(earlier, run) ? earlier : NULL;
    guint place = earlier ? (guint)(earlier - run_at(repeats, 0)) : repeats->log->runs->len;
    g_hash_table_insert(repeats->places, latest_run, GUINT_TO_POINTER(place + 1));
    g_hash_table_insert(repeats->places, g_steal_pointer(&this_run), GUINT_TO_POINTER(place + 1));
    return earlier;
}

static void remember_part(Repeats *repeats, const Run *run, const char *cluster, int64_t line)
{
    size_t digits = strspn(run->id, G_CSET_DIGITS);
    if (!digits || run->id[digits] != '_')
        return;
    g_autofree char *key = identify(cluster, run->id, digits, run->submit, NOT_KNOWN);
    GArray *parts = g_hash_table_lookup(repeats->arrays, key);
    if (!parts)
        g_hash_table_insert(repeats->arrays, g_steal_pointer(&key),
                            parts = g_array_new(FALSE, FALSE, sizeof(Part)));
    g_array_append_vals(parts, &(Part){repeats->log->runs->len, line}, 1);
}

static int progress_of(const Run *run)
{
    return (run->state != JOB_PENDING) + (run->state >= JOB_COMPLETED);
}

void repeats_add(Repeats *repeats, const Run *run, const char *cluster, int64_t line)
{
    bool is_identified =
        run_has_true_id(repeats->log, run) && (run->submit != NOT_KNOWN || run->start != NOT_KNOWN);
    Run *earlier = is_identified ? find_earlier(repeats, run, cluster) : NULL;
    if (earlier) {
        *earlier = progress_of(run) >= progress_of(earlier) ? *run : *earlier;
        log_skip(repeats->log, line, REASON, NULL);
        return;
    }
    if (is_identified)
        remember_part(repeats, run, cluster, line);
    g_array_append_vals(repeats->log->runs, run, 1);
}

/* Single tasks are believed first, then ranges that have ended, and then those that wait. */
static int by_trust(const void *a, const void *b, void *repeats)
{
    const Run *x = run_at(repeats, ((const Part *)a)->place);
    const Run *y = run_at(repeats, ((const Part *)b)->place);
    int by_form = COMPARE(strchr(x->id, '[') != NULL, strchr(y->id, '[') != NULL);
    return by_form ? by_form : COMPARE(progress_of(y), progress_of(x));
}

/* `told` has, for each task's number, the array that last told of it. */
static void trim_part(Repeats *repeats, const Part *part, const GArray *array, const void **told)
{
    Run *run = run_at(repeats, part->place);
    g_autoptr(GArray) tasks = run_tasks(run->id);
    guint kept = 0;
    for (guint i = 0; tasks && i < tasks->len; i++) {
        unsigned task = g_array_index(tasks, unsigned, i);
        if (told[task] != array)
            g_array_index(tasks, unsigned, kept++) = task;
        told[task] = array;
    }
    if (!tasks || kept == tasks->len || !strchr(run->id, '['))
        return;
    run->count = kept;
    if (!kept) {
        log_skip(repeats->log, part->line, REASON, NULL);
        return;
    }
    g_autofree char *list = numbers_format(g_array_set_size(tasks, kept));
    g_autofree char *id = g_strdup_printf("%.*s[%s]", (int)strcspn(run->id, "["), run->id, list);
    run->id = g_string_chunk_insert(repeats->log->texts, id);
}

static void trim_arrays(Repeats *repeats)
{
    g_autofree const void **told = g_new0(const void *, HIGHEST_NUMBER + 1);
    GHashTableIter each;
    g_hash_table_iter_init(&each, repeats->arrays);
    for (GArray *parts; g_hash_table_iter_next(&each, NULL, (void **)&parts);) {
        g_array_sort_with_data(parts, by_trust, repeats);
        for (guint i = 0; parts->len > 1 && i < parts->len; i++)
            trim_part(repeats, &g_array_index(parts, Part, i), parts, told);
    }
}

void repeats_finish(Repeats *repeats)
{
    if (g_hash_table_size(repeats->arrays) > 0)
        trim_arrays(repeats);
    guint kept = 0;
    FOR_EACH_RUN(run, repeats->log)
        if (run->count)
            *run_at(repeats, kept++) = *run;
    g_array_set_size(repeats->log->runs, kept);
}
