/* report_row.h - a row of `fatia report`. Rows are sent as records, as there may be a million. */
#pragma once

#include "base/json.h"
#include "model/job.h"

/* The members have the names of the JSON keys and CSV columns. NAN means unknown. */
typedef struct {
    double reserved_gpu_hours, used_gpu_hours, gpu_efficiency;
    double reserved_cpu_hours, used_cpu_hours, cpu_efficiency;
    double reserved_memory_gb_hours, memory_efficiency;
    double measured_gpu_hours, measured_cpu_hours;
    double charge;
    double mean_wait_seconds, median_wait_seconds, p90_wait_seconds;
    double gpu_energy_kwh;
} ReportMetrics;

typedef struct {
    char *subject; /* the job's label, or the user, account, QoS or month */
    int64_t jobs;
    ReportMetrics metrics;

    /* Only the row of a job has these. */
    char *name, *user, *account, *qos;
    JobState state;
    Instant start_time, end_time;
} ReportRow;

extern const Field report_metrics_fields[];

void report_row_write(GByteArray *out, const ReportRow *row);

/* Fills a zeroed row, which must be cleared even after a failure. */
bool report_row_read(Cursor *in, ReportRow *row, GError **error);

/* Returns the row as an object, with its subject under `key`. `key` is NULL for the total. */
json_t *report_row_json(const ReportRow *row, const char *key);

void report_row_clear(ReportRow *row);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReportRow, report_row_clear)
