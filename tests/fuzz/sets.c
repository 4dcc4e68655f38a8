/* Lines that are each an --array or a job's id. The arithmetic of sets must agree with looking at
 * their numbers one by one. */
#include "base/idset.h"
#include "fuzz.h"
#include "model/array.h"
#include "syntax/job_ref.h"

enum { MAX_TO_LOOK_AT = 2000 };

static void check_array(const ArrayPart *array)
{
    require(array->count > 0 && array->count == idset_count(array->tasks));
    require(array->min == idset_first(array->tasks) && array->max == idset_last(array->tasks));
    require(array->max <= MAX_ID && array->throttle >= 0);
    require(array->step == 1 || array->max - array->min == array->step * (array->count - 1));
    if (array->count > MAX_TO_LOOK_AT)
        return;
    g_autoptr(GArray) numbers = idset_parse(array->tasks);
    g_autofree char *written = idset_format(numbers);
    require(numbers->len == array->count && g_str_equal(written, array->tasks));
}

static void check_arithmetic(const char *a, const char *b)
{
    g_autofree char *both = idset_intersect(a, b);
    require(idset_count(both) <= MIN(idset_count(a), idset_count(b)));
    if (idset_count(both) > MAX_TO_LOOK_AT)
        return;
    g_autofree char *rest = idset_subtract(a, b);
    require(idset_count(both) + idset_count(rest) == idset_count(a));
    g_autoptr(GArray) numbers = idset_count(a) < 100 ? idset_parse(a) : NULL;
    for (guint i = 0; numbers && i < numbers->len; i++) {
        unsigned number = g_array_index(numbers, unsigned, i);
        require(idset_below(a, number) == i);
        require(idset_contains(both, number) == idset_contains(b, number));
        require(idset_contains(rest, number) != idset_contains(b, number));
    }
}

/* Whatever one of the ids names, their merger names too. */
static void check_ids(char *const *texts)
{
    g_autoptr(GArray) all = job_refs_parse(texts);
    g_autoptr(GArray) merged = job_refs_merge(texts);
    for (guint i = 0; i < MIN(all->len, 8); i++) {
        const JobRef *ref = &g_array_index(all, JobRef, i);
        Job job = {.id = ref->id, .array = {ref->id, ref->tasks}};
        guint matches = 0;
        for (guint j = 0; j < merged->len; j++)
            matches += job_ref_matches(&g_array_index(merged, JobRef, j), &job);
        require(ref->id > 0 && job_ref_matches(ref, &job) && matches == 1);
    }
}

void fuzz_sets(const GString *input)
{
    g_auto(GStrv) lines = g_strsplit(input->str, "\n", -1);
    g_autofree char *previous = NULL;
    for (int i = 0; i < 2 && lines[i]; i++) {
        ArrayPart array = {0};
        if (!succeeds(array_parse(lines[i], &array, &error)))
            continue;
        check_array(&array);
        check_arithmetic(array.tasks, previous);
        g_free(previous);
        previous = array.tasks;
    }
    check_ids(lines);
}
