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
} Yield;

typedef struct {
    char *name;
    int64_t jobs;
    double cpu_hours, gpu_hours, memory_hours, charge;
    Yield cpus, gpus, memory;
    double joules, metered_hours;
    double waited, median_wait, p90_wait; /* seconds */
    int64_t ranked;
} UsageRow;

typedef struct {
    const UsageQuery *query;
    Periods months;
    GPtrArray *rows;
    GHashTable *places; /* in `rows`, from 1, by name */
    UsageRow total;
    GArray *waits; /* Keyed: milliseconds, and the place of the row */
    Capacity *capacity;
} UsageReport;

static void add_yield(Yield *yield, double used, double known)
{
    if (isfinite(used) && isfinite(known))
        *yield = (Yield){yield->used + used, yield->known + known};
}

/* Adds the part of a run that lies in a period. */
static void add_part(UsageRow *row, const Job *job, const ResourceUse *use, Period part)
{
    double hours = (double)MAX(part.until - part.from, 0) / HOUR;
    Resources has = job_total(job);
    row->cpu_hours += hours * (double)has.cpus;
    row->gpu_hours += hours * (double)has.gpus;
    row->memory_hours += hours * (double)has.memory / GIB;
    row->charge += hours * job->billing * job->usage_factor;
    if (!(use->seconds > 0))
        return;
    /* A running job's totals are a little behind, so they stand only for what they cover. */
    if (!job->end_time)
        hours = fmax(
            fmin(hours, seconds_of(job->start_time - part.from) / 3600 + use->seconds / 3600), 0);
    double whole = job->end_time ? seconds_of(job_elapsed(job, 0)) : use->seconds;
    double share = hours / whole; /* turns the run's seconds into this part's hours */
    add_yield(&row->cpus, share * use->cpu_seconds, hours * (double)has.cpus);
    add_yield(&row->gpus, share * use->gpu_busy_seconds, share * use->gpu_seconds);
    add_yield(&row->memory, hours * use->peak_memory, hours * (double)has.memory);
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

/* Takes over the name. */
static guint add_row(UsageReport *statement, char *name)
{
    g_ptr_array_add(statement->rows, g_memdup2(&(UsageRow){name}, sizeof(UsageRow)));
    g_hash_table_insert(statement->places, name, GUINT_TO_POINTER(statement->rows->len));
    return statement->rows->len;
}

static guint place_of(UsageReport *statement, const Job *job)
{
    Grouping by = statement->query->by;
    const char *name = by == BY_USER      ? job->user
                       : by == BY_ACCOUNT ? job->spec.account
                       : by == BY_QOS     ? job->spec.qos
                                          : NULL;
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(statement->places, name ? name : ""));
    return (place ? place : add_row(statement, g_strdup(name ? name : ""))) - 1;
}

static void add_to_row(UsageReport *statement, guint place, Period period, const Job *job,
                       const ResourceUse *use)
{
    UsageRow *row = statement->rows->pdata[place];
    add_part(row, job, use, period_overlap(run_of(statement->query, job), period));
    if (!period_has(period, job->start_time))
        return;
    row->jobs++;
    row->waited += seconds_of(wait_of(job));
    g_array_append_vals(statement->waits, &(SortItem){wait_of(job) / 1000, place}, 1);
}

static void take_run(void *context, const Job *job, const ResourceUse *use)
{
    UsageReport *statement = context;
    const UsageQuery *query = statement->query;
    if (!is_chosen(query, job))
        return;
    capacity_add(statement->capacity, job, query->now);
    if (!ran_in_period(query, job))
        return;
    Period run = run_of(query, job);
    if (query->by != BY_MONTH)
        add_to_row(statement, place_of(statement, job), query->period, job, use);
    else
        FOR_EACH_PERIOD(slot, &statement->months, run)
    add_to_row(statement, slot, periods_at(&statement->months, slot), job, use);
}

static void add_up(UsageRow *total, const UsageRow *row)
{
    total->jobs += row->jobs;
    total->cpu_hours += row->cpu_hours;
    total->gpu_hours += row->gpu_hours;
    total->memory_hours += row->memory_hours;
    total->charge += row->charge;
    add_yield(&total->cpus, row->cpus.used, row->cpus.known);
    add_yield(&total->gpus, row->gpus.used, row->gpus.known);
    add_yield(&total->memory, row->memory.used, row->memory.known);
    total->joules += row->joules;
    total->metered_hours += row->metered_hours;
    total->waited += row->waited;
}

/* For each of a row's waits, from the shortest up. */
static void rank_wait(UsageRow *row, double seconds)
{
    if (2 * row->ranked < row->jobs)
        row->median_wait = seconds;
    if (10 * row->ranked < 9 * row->jobs)
        row->p90_wait = seconds;
    row->ranked++;
}

static double used_of(Yield yield, double reserved)
{
    return yield.known > 0 || reserved == 0 ? yield.used : NAN;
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

static void write_rows(UsageReport *statement, GByteArray *out)
{
    Grouping by = statement->query->by;
    FOR_EACH(const UsageRow, row, statement->rows)
        add_up(&statement->total, row);
    SortItem *waits = (SortItem *)statement->waits->data;
    sort_items(waits, statement->waits->len);
    for (guint i = 0; i < statement->waits->len; i++) {
        rank_wait(statement->rows->pdata[waits[i].value], (double)waits[i].key / 1000);
        rank_wait(&statement->total, (double)waits[i].key / 1000);
    }
    if (by != BY_MONTH)
        g_ptr_array_sort(statement->rows, by_charge);

    write_row(out, (ReportRow){"total"}, &statement->total);
    bool has_begun = false; /* months from before the first job are left out */
    FOR_EACH(const UsageRow, row, statement->rows) {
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
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) waits = g_array_new(FALSE, FALSE, sizeof(SortItem));
    UsageReport statement = {query,          periods_of_months(query->period, zone),
                             rows,           places,
                             .waits = waits, capacity_create(query->policy, query->period)};
    for (guint i = 0; query->by == BY_MONTH && i < periods_count(&statement.months); i++)
        add_row(&statement, calendar_format(periods_at(&statement.months, i).from, zone, "%Y-%m"));

    bool is_read = store_scan_runs(store, query->period, take_run, &statement, error);
    json_object_set_new(report, "capacity", capacity_finish(statement.capacity));
    write_rows(&statement, out);
    periods_clear(&statement.months);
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
    write_row(listing->out,
              (ReportRow){label, .name = job->spec.name, job->user, job->spec.account,
                          job->spec.qos, job->state, job->start_time, job->end_time},
              &row);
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
