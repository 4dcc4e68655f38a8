/* csv.h - rows for a spreadsheet, on standard output. */
#pragma once

#include "base/json.h"

/* Takes over an array of cells. Text stays text: what could be read as a formula gets a leading
 * apostrophe. */
void csv_print_row(json_t *cells);
