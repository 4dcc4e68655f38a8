/* doubts.h - what a narrow column or a spreadsheet may have done to a row that could be read. */
#pragma once

#include "logs/row.h"

void doubts_note(Log *log, const TableLayout *layout, const Row *row);
