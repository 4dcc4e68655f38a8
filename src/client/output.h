/* output.h - printing a report for people: sentences, and the words for its values. */
#pragma once

#include "base/json.h"
#include "base/string_pool.h"
#include "model/machine.h"

/* Owns every string that its functions return, so that a sentence needs no clean-up. */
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

/* Takes over `text`. */
const char *output_keep(Output *out, char *text);
#define output_format(out, ...) pool_printf((out)->strings, __VA_ARGS__)
const char *output_time(Output *out, Instant instant);
const char *output_duration(Output *out, Duration duration);
const char *output_clock(Output *out, Instant instant, const char *format); /* as strftime's */
const char *output_number(Output *out, double number); /* to two decimals at most */
const char *output_amount(Output *out, double number); /* to about three digits; "-" for NAN */
const char *output_list(Output *out, const json_t *texts, const char *separator);

/* "2 GPUs, 4 CPUs, 16G of memory" of an object that has those keys. */
const char *output_resources(Output *out, const json_t *object);

/* Prints printable text, wrapped. Lines after the first are indented as deep as `lead` is long. */
void output_print(const char *lead, const char *format, ...) G_GNUC_PRINTF(2, 3);

void print_json(const json_t *report);

/* Whether Slurm hides that kind of data, such as "jobs", from the reader. */
bool output_hides(const Output *out, const char *kind);

/* Prints a line if anything is hidden from the reader. */
void output_print_privacy(Output *out);
