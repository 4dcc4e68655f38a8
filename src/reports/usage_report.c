#include "reports/usage_report.h"

#include "base/foreach.h"
#include "base/size.h"
#include "base/sort.h"
#include "model/array.h"
#include "model/report_row.h"
#include "reports/capacity.h"
#include "reports/periods.h"

#include <string.h>

enum { JOBS_IN_PAGE = 10000 };

#define JOULES_IN_KWH 3.6e6

const char *const grouping_names[] = {"job", "user", "account", "qos", "month"};

/* Hours that were used, out of those for which that is known. */
typedef struct {
    double used, known;
} Efficiency;

typedef struct {
    char *name;
    int64_t jobs;
    double cpu_hours, gpu_hours, memory_hours, charge;
    Efficiency cpus, gpus, memory;
    double joules, metered_hours;
    double waited, median_wait, p90_wait; /* seconds */
    int64_t ranked;
} UsageRow;

typedef struct {
    const UsageQuery *query;
    Periods months;
    GPtrArray *rows;
    GHashTable *indices; /* by name: the index in `rows`, plus 1 */
    GArray *waits;       /* SortItems: milliseconds, and the index of the row */
    Capacity *capacity;
} UsageReport;

static void add_efficiency(Efficiency *efficiency, double used, double known)
{
    if (isfinite(used) && isfinite(known))
        *efficiency = (Efficiency){efficiency->used + used, efficiency->known + known};
}

/* Adds the part of a run that lies in a period. */
static void add_part(UsageRow *row, const Job *job, const ResourceUse *use, Period part)
{
    double hours = (double)MAX(part.until - part.from, 0) / HOUR;
    Resources size = job_total(job);
    row->cpu_hours += hours * (double)size.cpus;
    row->gpu_hours += hours * (double)size.gpus;
    row->memory_hours += hours * (double)size.memory / GIB;
    row->charge += hours * job->billing * job->usage_factor;
    if (!(use->seconds > 0))
        return;
    /* A running job's totals are a little behind, so they stand only for what they cover. */
    if (!job->end_time)
        hours = fmax(
            fmin(hours, seconds_of(job->start_time - part.from) / 3600 + use->seconds / 3600), 0);
    double whole = job->end_time ? seconds_of(job_elapsed(job, 0)) : use->seconds;
    double share = hours / whole; /* turns the run's seconds into this part's hours */
    add_efficiency(&row->cpus, share * use->cpu_seconds, hours * (double)size.cpus);
    add_efficiency(&row->gpus, share * use->gpu_busy_seconds, share * use->gpu_seconds);
    add_efficiency(&row->memory, hours * use->peak_memory, hours * (double)size.memory);
    if (isfinite(share * use->joules)) {
        row->joules += share * 3600 * use->joules;
        row->metered_hours += hours;
    }
}

static Duration wait_of(const Job *job)
{
    return job->eligible_time ? MAX(job->start_time - job->eligible_time, 0) : 0;
}

static Period run_of(const UsageQuery *query, const Job *job)
{
    return (Period){job->start_time, job->start_time + job_elapsed(job, query->now)};
}

static bool is_chosen(const UsageQuery *query, const Job *job)
{
    unsigned kinds = query->by == BY_JOB ? PRIVATE_JOBS : PRIVATE_JOBS | PRIVATE_USAGE;
    return viewer_sees(query->viewer, kinds, job->user, job->spec.account) &&
           (!query->user || g_strcmp0(job->user, query->user) == 0) &&
           (!query->account ||
            policy_account_is_in(query->policy, job->spec.account, query->account));
}

static bool ran_in_period(const UsageQuery *query, const Job *job)
{
    return period_has(query->period, job->start_time) ||
           periods_meet(query->period, run_of(query, job));
}

static void row_destroy(void *row)
{
    g_free(((UsageRow *)row)->name);
    g_free(row);
}

/* Takes ownership of `name`. Returns the index of the row, plus 1. */
static guint add_row(UsageReport *sums, char *name)
{
    g_ptr_array_add(sums->rows, NEW(UsageRow, name));
    g_hash_table_insert(sums->indices, name, GUINT_TO_POINTER(sums->rows->len));
    return sums->rows->len;
}

static guint row_index(UsageReport *sums, const Job *job)
{
    const char *names[BY_COUNT] = {
        [BY_USER] = job->user, [BY_ACCOUNT] = job->spec.account, [BY_QOS] = job->spec.qos};
    const char *name = names[sums->query->by] ? names[sums->query->by] : "";
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(sums->indices, name));
    return (number ? number : add_row(sums, g_strdup(name))) - 1;
}

static void add_to_row(UsageReport *sums, guint index, Period period, const Job *job,
                       const ResourceUse *use)
{
    UsageRow *row = sums->rows->pdata[index];
    add_part(row, job, use, period_overlap(run_of(sums->query, job), period));
    if (!period_has(period, job->start_time))
        return;
    row->jobs++;
    row->waited += seconds_of(wait_of(job));
    g_array_append_vals(sums->waits, &(SortItem){wait_of(job) / 1000, index}, 1);
}

static void add_run(void *context, const Job *job, const ResourceUse *use)
{
    UsageReport *sums = context;
    const UsageQuery *query = sums->query;
    if (!is_chosen(query, job))
        return;
    capacity_add(sums->capacity, job, query->now);
    if (!ran_in_period(query, job))
        return;
    Period run = run_of(query, job);
    if (query->by != BY_MONTH)
        add_to_row(sums, row_index(sums, job), query->period, job, use);
    else
        FOR_EACH_PERIOD(slot, &sums->months, run)
            add_to_row(sums, slot, periods_at(&sums->months, slot), job, use);
}

static void add_up(UsageRow *total, const UsageRow *row)
{
    total->jobs += row->jobs;
    total->cpu_hours += row->cpu_hours;
    total->gpu_hours += row->gpu_hours;
    total->memory_hours += row->memory_hours;
    total->charge += row->charge;
    add_efficiency(&total->cpus, row->cpus.used, row->cpus.known);
    add_efficiency(&total->gpus, row->gpus.used, row->gpus.known);
    add_efficiency(&total->memory, row->memory.used, row->memory.known);
    total->joules += row->joules;
    total->metered_hours += row->metered_hours;
    total->waited += row->waited;
}

/* Finds the row's percentiles, when it is called for each wait from the shortest up. */
static void rank_wait(UsageRow *row, double seconds)
{
    if (2 * row->ranked < row->jobs)
        row->median_wait = seconds;
    if (10 * row->ranked < 9 * row->jobs)
        row->p90_wait = seconds;
    row->ranked++;
}

static double used_of(Efficiency efficiency, double reserved)
{
    return efficiency.known > 0 || reserved == 0 ? efficiency.used : NAN;
}

/* `head` says what the row is about. */
static void write_row(GByteArray *out, ReportRow head, const UsageRow *row)
{
    head.jobs = row->jobs;
    head.metrics = (ReportMetrics){
        .reserved_gpu_hours = row->gpu_hours,
        .used_gpu_hours = used_of(row->gpus, row->gpu_hours),
        .gpu_efficiency = row->gpus.used / row->gpus.known,
        .reserved_cpu_hours = row->cpu_hours,
        .used_cpu_hours = used_of(row->cpus, row->cpu_hours),
        .cpu_efficiency = row->cpus.used / row->cpus.known,
        .reserved_memory_gb_hours = row->memory_hours,
        .memory_efficiency = row->memory.used / row->memory.known,
        .measured_gpu_hours = row->gpus.known,
        .measured_cpu_hours = row->cpus.known,
        .charge = row->charge,
        .mean_wait_seconds = row->jobs ? row->waited / (double)row->jobs : NAN,
        .median_wait_seconds = row->jobs ? row->median_wait : NAN,
        .p90_wait_seconds = row->jobs ? row->p90_wait : NAN,
        .gpu_energy_kwh = row->metered_hours > 0 ? row->joules / JOULES_IN_KWH : NAN,
    };
    report_row_write(out, &head);
}

static int by_charge(const void *first, const void *second)
{
    const UsageRow *a = *(UsageRow *const *)first;
    const UsageRow *b = *(UsageRow *const *)second;
    return a->charge != b->charge ? COMPARE(b->charge, a->charge) : strcmp(a->name, b->name);
}

static void write_rows(UsageReport *sums, GByteArray *out)
{
    Grouping by = sums->query->by;
    UsageRow total = {0};
    FOR_EACH(const UsageRow, row, sums->rows)
        add_up(&total, row);
    SortItem *waits = (SortItem *)sums->waits->data;
    sort_items(waits, sums->waits->len);
    for (guint i = 0; i < sums->waits->len; i++) {
        rank_wait(sums->rows->pdata[waits[i].value], (double)waits[i].key / 1000);
        rank_wait(&total, (double)waits[i].key / 1000);
    }
    if (by != BY_MONTH)
        g_ptr_array_sort(sums->rows, by_charge);

    write_row(out, (ReportRow){"total"}, &total);
    bool has_begun = false; /* The months before the first job are left out. */
    FOR_EACH(const UsageRow, row, sums->rows) {
        has_begun |= row->jobs || row->cpu_hours > 0;
        if (has_begun && by != BY_JOB)
            write_row(out, (ReportRow){row->name}, row);
    }
}

bool usage_report_sum_up(Store *store, const UsageQuery *query, GByteArray *out, json_t *report,
                         GError **error)
{
    GTimeZone *zone = query->policy->zone;
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row_destroy);
    g_autoptr(GHashTable) indices = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) waits = g_array_new(FALSE, FALSE, sizeof(SortItem));
    UsageReport sums = {.query = query,
                        .months = periods_of_months(query->period, zone),
                        .rows = rows,
                        .indices = indices,
                        .waits = waits,
                        .capacity = capacity_create(query->policy, query->period)};
    for (guint i = 0; query->by == BY_MONTH && i < periods_count(&sums.months); i++)
        add_row(&sums, calendar_format(periods_at(&sums.months, i).from, zone, "%Y-%m"));

    bool is_read = store_scan_runs(store, query->period, add_run, &sums, error);
    g_autoptr(json_t) capacity = capacity_finish(sums.capacity);
    /* The demand of a few users' jobs would look like that of the whole site. */
    if (!viewer_hides(query->viewer, PRIVATE_JOBS | PRIVATE_USAGE))
        json_object_set(report, "capacity", capacity);
    write_rows(&sums, out);
    periods_clear(&sums.months);
    return is_read;
}

typedef struct {
    const UsageQuery *query;
    GByteArray *out;
    int64_t seen, last_key;
} JobListing;

static void list_run(void *context, const Job *job, const ResourceUse *use)
{
    JobListing *listing = context;
    const UsageQuery *query = listing->query;
    listing->seen++;
    listing->last_key = job->key;
    if (!is_chosen(query, job) || !ran_in_period(query, job))
        return;
    UsageRow row = {.jobs = period_has(query->period, job->start_time)};
    row.waited = row.median_wait = row.p90_wait = seconds_of(wait_of(job));
    add_part(&row, job, use, period_overlap(run_of(query, job), query->period));
    g_autofree char *label = job_label(job);
    ReportRow head = {.subject = label,
                      .name = job->spec.name,
                      .user = job->user,
                      .account = job->spec.account,
                      .qos = job->spec.qos,
                      .state = job->state,
                      .start_time = job->start_time,
                      .end_time = job->end_time};
    write_row(listing->out, head, &row);
}

bool usage_report_list_jobs(Store *store, const UsageQuery *query, int64_t after_key,
                            GByteArray *out, json_t *report, GError **error)
{
    JobListing listing = {query, out};
    bool is_read =
        store_visit_runs(store, query->period, after_key, JOBS_IN_PAGE, list_run, &listing, error);
    if (listing.seen == JOBS_IN_PAGE)
        json_object_set_new(report, "after", json_integer(listing.last_key));
    return is_read;
}
