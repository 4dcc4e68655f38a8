#include "model/report_csv.h"

#include "base/calendar.h"
#include "base/csv_writer.h"

#include <inttypes.h>

void report_csv_write_headings(FILE *out, const char *by)
{
    fprintf(out, "%s%s,jobs", by,
            g_str_equal(by, "job") ? ",name,user,account,qos,state,start_time,end_time" : "");
    for (const Field *field = report_metrics_fields; field->name; field++)
        fprintf(out, ",%s", field->name);
    fputc('\n', out);
}

void report_csv_write_row(FILE *out, const ReportRow *row, GTimeZone *zone)
{
    bool is_job = row->start_time;
    const char *texts[] = {row->subject, row->name, row->user,
                           row->account, row->qos,  job_state_name(row->state)};
    for (size_t i = 0; i < (is_job ? G_N_ELEMENTS(texts) : 1); i++) {
        csv_write_text(out, texts[i] ? texts[i] : "");
        fputc(',', out);
    }
    for (int i = 0; is_job && i < 2; i++) {
        Instant time = i ? row->end_time : row->start_time;
        g_autofree char *date = time ? calendar_format(time, zone, "%Y-%m-%dT%H:%M:%S%:z") : NULL;
        fprintf(out, "%s,", date ? date : "");
    }
    fprintf(out, "%" PRId64, row->jobs);
    for (const Field *field = report_metrics_fields; field->name; field++) {
        double figure = *(double *)field_address(field, &row->metrics);
        fputc(',', out);
        if (isfinite(figure))
            fprintf(out, "%.12g", figure);
    }
    fputc('\n', out);
}
