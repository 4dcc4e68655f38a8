#include "model/report_csv.h"

#include "base/calendar.h"

enum { METRIC_DIGITS = 12 };

Table *report_csv_create(FILE *file, const char *by)
{
    g_autoptr(GString) names = g_string_new(by);
    if (g_str_equal(by, "job"))
        g_string_append(names, ",name,user,account,qos,state,start_time,end_time");
    g_string_append(names, ",jobs");
    for (const Field *field = report_metrics_fields; field->name; field++)
        g_string_append_printf(names, ",%s", field->name);
    g_auto(GStrv) headings = g_strsplit(names->str, ",", -1);
    return table_create(&table_csv, file, (const char **)headings);
}

static void put_time(Table *table, Instant time, GTimeZone *zone)
{
    g_autofree char *text = time ? calendar_format(time, zone, "%Y-%m-%dT%H:%M:%S%:z") : NULL;
    table_put(table, text);
}

void report_csv_add(Table *table, const ReportRow *row, GTimeZone *zone)
{
    table_put(table, row->subject);
    if (row->start_time) {
        table_put(table, row->name);
        table_put(table, row->user);
        table_put(table, row->account);
        table_put(table, row->qos);
        table_put(table, job_state_name(row->state));
        put_time(table, row->start_time, zone);
        put_time(table, row->end_time, zone);
    }
    table_put_integer(table, row->jobs);
    for (const Field *field = report_metrics_fields; field->name; field++)
        table_put_number(table, *(double *)field_address(field, &row->metrics), METRIC_DIGITS);
}
