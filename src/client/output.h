/* output.h - printing a report for people: sentences, and the words for its values. */
#pragma once

#include "base/string_pool.h"
#include "model/machine.h"
#include "text/sentence.h"

/* An Output owns every string that its functions return, so that a sentence needs no clean-up. */
typedef struct {
    const json_t *report;
    Instant now;
    GTimeZone *zone;
    char *reader; /* the user's name */
    StringPool *strings;
} Output;

Output output_open(const json_t *report);
void output_close(Output *out);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Output, output_close)

#define OUTPUT_LOCALE(out) (&(Locale){ENGLISH, (out)->now, (out)->zone})

/* Takes ownership of `text`, and returns it. */
#define output_keep(out, text) pool_keep((out)->strings, text)
#define output_format(out, ...) pool_printf((out)->strings, __VA_ARGS__)
#define output_duration(out, duration) output_keep(out, duration_format(duration))
const char *output_time(Output *out, Instant instant);
const char *output_clock(Output *out, Instant instant, const char *format); /* as strftime's */
const char *output_number(Output *out, double number); /* to two decimals at most */
const char *output_list(Output *out, const json_t *texts, const char *separator);

/* Returns a template of text/sentence.h, filled in with the members of `values`. */
const char *output_fill(Output *out, const json_t *values, const char *template);

/* Returns the size of a job or a node, such as "2 GPUs, 4 CPUs, 16G of memory". */
const char *output_resources(Output *out, const json_t *object);

/* Prints a paragraph without control characters. Wrapped lines are indented by `lead`'s length. */
void output_print(const char *lead, const char *format, ...) G_GNUC_PRINTF(2, 3);
#define print_text(...) output_print("", __VA_ARGS__)

/* Prints a template of text/sentence.h as a paragraph. */
#define print_filled(out, values, template) print_text("%s", output_fill(out, values, template))

void print_json(const json_t *report);

/* Returns whether Slurm hides that kind of data, such as "jobs", from the reader. */
bool output_hides(const Output *out, const char *kind);

/* Prints a line if anything is hidden from the reader. */
void output_print_privacy(Output *out);
