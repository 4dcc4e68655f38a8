/* csv_writer.h - rows for a spreadsheet. */
#pragma once

#include "base/json.h"

#include <stdio.h>

/* Text stays text: what could be read as a formula gets a leading apostrophe. */
void csv_write_text(FILE *out, const char *text);

/* Takes over an array of cells, for standard output. */
void csv_print_row(json_t *cells);
