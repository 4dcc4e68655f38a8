/* sparkline.h - charts of one line. */
#pragma once

#include "client/output.h"

/* A list of numbers in `width` characters, where `top` fills one. What is unknown is blank. */
const char *spark_line(Output *out, const json_t *values, double top, size_t width);

/* A fraction as a bar of `width` characters; blank for NAN. */
const char *spark_bar(Output *out, double fraction, size_t width);

/* 0 if there is none. */
double spark_highest(const json_t *values);
