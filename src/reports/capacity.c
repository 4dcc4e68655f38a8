#include "reports/capacity.h"

#include "reports/periods.h"

enum { MONTHS_AHEAD = 6, MIN_WEEKS = 4, MAX_WEEKS = 52 };
enum { CPUS, GPUS, KINDS };

#define WEEK (7.0 * DAY)
#define WEEKS_IN_MONTH 4.35

/* Amounts of CPUs and of GPUs, each multiplied by its duration. */
typedef struct {
    double demand[KINDS], reserved[KINDS];
} Level;

struct Capacity {
    const Policy *policy;
    Period period;
    Instant first; /* when the first job was eligible */
    Periods months, weeks;
    Level *by_month, by_week[MAX_WEEKS];
};

/* A least-squares line through the weeks, which are at 0, 1, ... */
typedef struct {
    double count, centre, mean, slope;
    double spread;      /* the sum of squares about the centre */
    double variance;    /* of a week about the line */
    double persistence; /* how many weeks say as much as one independent one */
} Trend;

Capacity *capacity_create(const Policy *policy, Period period)
{
    Capacity *capacity = NEW(Capacity, .policy = policy, .period = period, .first = NEVER,
                             .months = periods_of_months(period, policy->zone),
                             .weeks = periods_of_weeks(period, MAX_WEEKS));
    capacity->by_month = g_new0(Level, periods_count(&capacity->months) + 1);
    return capacity;
}

static void spread_over(Periods *slots, Level *levels, bool is_demand, Period span, Resources size)
{
    FOR_EACH_PERIOD(slot, slots, span) {
        Period part = period_overlap(span, periods_at(slots, slot));
        double *sums = is_demand ? levels[slot].demand : levels[slot].reserved;
        sums[CPUS] += (double)(part.until - part.from) * (double)size.cpus;
        sums[GPUS] += (double)(part.until - part.from) * (double)size.gpus;
    }
}

void capacity_add(Capacity *capacity, const Job *job, Instant now)
{
    Duration elapsed = job_elapsed(job, now);
    Instant ready = job->eligible_time ? MIN(job->eligible_time, job->start_time) : job->start_time;
    Period wanted = {ready, ready + elapsed};
    Resources size = job_total(job);
    capacity->first = MIN(capacity->first, ready);
    spread_over(&capacity->weeks, capacity->by_week, true, wanted, size);
    spread_over(&capacity->months, capacity->by_month, true, wanted, size);
    spread_over(&capacity->months, capacity->by_month, false,
                (Period){job->start_time, job->start_time + elapsed}, size);
}

static Trend fit(const double *weeks, guint count)
{
    Trend trend = {count, (count - 1) / 2.0};
    for (guint i = 0; i < count; i++) {
        trend.mean += weeks[i] / count;
        trend.slope += (i - trend.centre) * weeks[i];
        trend.spread += (i - trend.centre) * (i - trend.centre);
    }
    trend.slope /= trend.spread;
    double squares = 0;
    double products = 0;
    double previous = 0;
    for (guint i = 0; i < count; i++) {
        double residual = weeks[i] - trend.mean - trend.slope * (i - trend.centre);
        squares += residual * residual;
        products += residual * previous;
        previous = residual;
    }
    double correlation = squares > 0 ? CLAMP(products / squares, 0, 0.9) : 0;
    trend.variance = squares / (count - 2);
    trend.persistence = (1 + correlation) / (1 - correlation);
    return trend;
}

/* Returns half the width of the 80% interval for a month's mean, if the line is true. */
static double margin_at(const Trend *trend, double week)
{
    double freedom = MAX(trend->count / trend->persistence - 2, 1);
    double student = 1.2816 + 0.85 / freedom + 0.95 / (freedom * freedom);
    double of_line = 1 / trend->count + pow(week - trend->centre, 2) / trend->spread;
    double of_month = MIN(trend->persistence / WEEKS_IN_MONTH, 1);
    return student * sqrt(trend->variance * (of_month + trend->persistence * of_line));
}

static json_t *month_to_json(const Capacity *capacity, Instant time)
{
    g_autofree char *name = calendar_format(time, capacity->policy->zone, "%Y-%m");
    return json_string(name);
}

static json_t *project(Capacity *capacity, int kind)
{
    GTimeZone *zone = capacity->policy->zone;
    Periods *slots = &capacity->weeks;
    guint first = periods_find(slots, capacity->first);
    if (first < periods_count(slots) && periods_at(slots, first).from < capacity->first - DAY)
        first++;
    double weeks[MAX_WEEKS] = {0};
    guint count = periods_count(slots) - first;
    for (guint i = 0; i < count; i++)
        weeks[i] = capacity->by_week[first + i].demand[kind] / WEEK;
    json_t *months = json_array();
    if (count < MIN_WEEKS)
        return months;

    Trend trend = fit(weeks, count);
    Date last_day = date_of(capacity->period.until - 1, zone);
    for (guint ahead = 1; ahead <= MONTHS_AHEAD; ahead++) {
        Instant middle = date_start(date_month_after(last_day, ahead) + 15, zone);
        double week = (double)(middle - periods_at(slots, first).from) / WEEK - 0.5;
        double likely = MAX(trend.mean + trend.slope * (week - trend.centre), 0);
        double margin = margin_at(&trend, week);
        json_array_append_new(months, JSON_OF({"month", month_to_json(capacity, middle)},
                                              {"demand", json_real(likely)},
                                              {"low", json_real(MAX(likely - margin, 0))},
                                              {"high", json_real(likely + margin)}));
    }
    return months;
}

static json_t *kind_to_json(Capacity *capacity, int kind, int64_t size)
{
    json_t *months = json_array();
    Periods *slots = &capacity->months;
    for (guint slot = periods_find(slots, capacity->first); slot < periods_count(slots); slot++) {
        Period month = periods_at(slots, slot);
        double length = (double)(month.until - MAX(month.from, capacity->first));
        const Level *level = &capacity->by_month[slot];
        json_array_append_new(months,
                              JSON_OF({"month", month_to_json(capacity, month.from)},
                                      {"demand", json_real(level->demand[kind] / length)},
                                      {"reserved", json_real(level->reserved[kind] / length)}));
    }
    return JSON_OF({"capacity", json_integer(size)}, {"months", months},
                   {"projection", project(capacity, kind)});
}

json_t *capacity_finish(Capacity *capacity)
{
    Resources size = policy_site_size(capacity->policy);
    json_t *report =
        JSON_OF({"gpus", size.gpus ? kind_to_json(capacity, GPUS, size.gpus) : json_null()},
                {"cpus", kind_to_json(capacity, CPUS, size.cpus)});
    periods_clear(&capacity->months);
    periods_clear(&capacity->weeks);
    g_free(capacity->by_month);
    g_free(capacity);
    return report;
}
