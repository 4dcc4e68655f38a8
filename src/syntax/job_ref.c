#include "syntax/job_ref.h"

#include "base/foreach.h"
#include "base/idset.h"
#include "model/array.h"

#include <string.h>

static bool read_ref(const char *text, int64_t *cuts, JobRef *ref)
{
    *ref = (JobRef){.step = NO_STEP};
    g_autofree char *copy = g_strdup(text);
    char *step = copy;
    char *tasks = strsep(&step, ".");
    const char *id = strsep(&tasks, "_");
    if (!g_ascii_string_to_signed(id, 10, 1, INT64_MAX, &ref->id, NULL) ||
        (step && (ref->step = step_parse(step)) == NO_STEP))
        return false;
    if (!tasks || g_str_equal(tasks, "*"))
        return true;
    ref->tasks = array_read_tasks(tasks, cuts, &(int64_t){0});
    return ref->tasks;
}

bool job_ref_parse(const char *text, JobRef *ref)
{
    return read_ref(text, &(int64_t){MAX_CUTS}, ref);
}

bool job_ref_matches(const JobRef *ref, const Job *job)
{
    if (!ref->tasks)
        return ref->id == job->id || ref->id == job->array.id;
    g_autofree char *shared =
        ref->id == job->array.id ? idset_intersect(ref->tasks, job->array.tasks) : NULL;
    return shared;
}

/* Among references to one id, the reference to all its tasks comes first. */
static int by_id(const void *first, const void *second)
{
    const JobRef *a = first;
    const JobRef *b = second;
    return a->id != b->id ? COMPARE(a->id, b->id) : COMPARE(a->tasks != NULL, b->tasks != NULL);
}

static GArray *create_refs(void)
{
    GArray *refs = g_array_new(FALSE, FALSE, sizeof(JobRef));
    g_array_set_clear_func(refs, (GDestroyNotify)job_ref_clear);
    return refs;
}

GArray *job_refs_parse(char *const *texts)
{
    GArray *all = create_refs();
    int64_t cuts = MAX_CUTS;
    for (JobRef ref; texts && *texts; texts++)
        if (read_ref(*texts, &cuts, &ref))
            g_array_append_val(all, ref);
    return all;
}

GArray *job_refs_merge(char *const *texts)
{
    g_autoptr(GArray) all = job_refs_parse(texts);
    g_array_sort(all, by_id);

    GArray *merged = create_refs();
    int64_t cuts = MAX_CUTS;
    for (guint i = 0; i < all->len;) {
        const JobRef *first = &g_array_index(all, JobRef, i);
        g_autoptr(GString) list = g_string_new(NULL);
        for (; i < all->len && g_array_index(all, JobRef, i).id == first->id; i++)
            if (first->tasks)
                g_string_append_printf(list, "%s,", g_array_index(all, JobRef, i).tasks);
        JobRef ref = {first->id, .step = NO_STEP};
        if (idset_normalize(list->str, &cuts, &ref.tasks))
            g_array_append_val(merged, ref);
    }
    return merged;
}

void job_ref_clear(JobRef *ref)
{
    g_clear_pointer(&ref->tasks, g_free);
}
