#include "daemon/handlers/import_dedup.h"

#include <inttypes.h>

#define ZONE_STEP (15 * MINUTE)
#define WIDEST_SHIFT (26 * HOUR + MINUTE)

/* Padded, so that the runs of one job sort by their ends. */
static char *source_at(const ImportedRun *past, Instant end)
{
    g_autofree char *name = past->twin ? g_strdup_printf("#%" PRId64 "@%" PRId64, past->twin,
                                                         past->submit_time / SECOND)
                                       : g_strdup(past->label);
    return g_strdup_printf("import %s %s %011" PRId64 " %" PRId64, name, past->user,
                           MAX(end, 0) / SECOND, past->start_time / SECOND);
}

char *import_source(const ImportedRun *past)
{
    return source_at(past, past->end_time);
}

static Duration shift_of(Instant a, Instant b)
{
    return (a / MINUTE - b / MINUTE) * MINUTE;
}

static bool is_shifted_by(Instant a, Instant b, Duration shift)
{
    int64_t seconds[] = {a % MINUTE / SECOND, b % MINUTE / SECOND};
    return !a || !b ? a == b
                    : shift_of(a, b) == shift &&
                          (seconds[0] == seconds[1] || !seconds[0] || !seconds[1]);
}

typedef struct {
    const Job *job;
    int64_t first_key;
    bool is_found;
} DuplicateSearch;

static void compare(void *context, const Job *stored)
{
    DuplicateSearch *search = context;
    const Job *job = search->job;
    Duration shift = shift_of(job->submit_time, stored->submit_time);
    search->is_found |= stored->key < search->first_key && g_str_equal(job->user, stored->user) &&
                        g_strcmp0(job->array.tasks, stored->array.tasks) == 0 &&
                        shift % ZONE_STEP == 0 && ABS(shift) < WIDEST_SHIFT &&
                        is_shifted_by(job->submit_time, stored->submit_time, shift) &&
                        is_shifted_by(job->start_time, stored->start_time, shift) &&
                        is_shifted_by(job->end_time, stored->end_time, shift);
}

bool import_is_duplicate(Store *store, const ImportedRun *past, const Job *job)
{
    g_autofree char *first = source_at(past, past->end_time - WIDEST_SHIFT);
    g_autofree char *last = source_at(past, past->end_time + WIDEST_SHIFT);
    DuplicateSearch search = {job, past->first_key};
    store_visit_same_id(store, past->twin ? &(Job){0} : job, first, last, compare, &search);
    return search.is_found;
}
