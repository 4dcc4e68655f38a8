#include "model/report_row.h"

#define F(member, name) NAMED_FIELD(ReportMetrics, member, name)
const Field report_metrics_fields[] = {
    F(reserved_gpu_hours, "reserved_gpu_hours"),
    F(used_gpu_hours, "used_gpu_hours"),
    F(gpu_efficiency, "gpu_efficiency"),
    F(reserved_cpu_hours, "reserved_cpu_hours"),
    F(used_cpu_hours, "used_cpu_hours"),
    F(cpu_efficiency, "cpu_efficiency"),
    F(reserved_memory_gb_hours, "reserved_memory_gb_hours"),
    F(memory_efficiency, "memory_efficiency"),
    F(measured_gpu_hours, "measured_gpu_hours"),
    F(measured_cpu_hours, "measured_cpu_hours"),
    F(charge, "charge"),
    F(mean_wait_seconds, "mean_wait_seconds"),
    F(median_wait_seconds, "median_wait_seconds"),
    F(p90_wait_seconds, "p90_wait_seconds"),
    F(gpu_energy_kwh, "gpu_energy_kwh"),
    {0},
};
#undef F

#define F(member) FIELD(ReportRow, member)
static const Field head_fields[] = {
    F(subject), F(jobs),  F(name),       F(user),     F(account),
    F(qos),     F(state), F(start_time), F(end_time), {0},
};

void report_row_write(GByteArray *out, const ReportRow *row)
{
    record_write(out, head_fields, row);
    record_write(out, report_metrics_fields, &row->metrics);
}

bool report_row_read(Cursor *in, ReportRow *row, GError **error)
{
    return record_read(in, head_fields, row, error) &&
           record_read(in, report_metrics_fields, &row->metrics, error);
}

json_t *report_row_json(const ReportRow *row, const char *key)
{
    json_t *report = key ? JSON_OF({key, json_of_text(row->subject)}) : json_object();
    if (row->start_time)
        JSON_SET(report, {"name", json_of_text(row->name)}, {"user", json_of_text(row->user)},
                 {"account", json_of_text(row->account)}, {"qos", json_of_text(row->qos)},
                 {"state", json_string(job_state_name(row->state))},
                 {"start_time", json_of_instant(row->start_time)},
                 {"end_time", json_of_instant(row->end_time)});
    json_object_set_new(report, "jobs", json_integer(row->jobs));
    for (const Field *field = report_metrics_fields; field->name; field++)
        json_object_set_new_nocheck(report, field->name,
                                    json_of_number(*(double *)field_address(field, &row->metrics)));
    return report;
}

void report_row_clear(ReportRow *row)
{
    record_clear(head_fields, row);
}
