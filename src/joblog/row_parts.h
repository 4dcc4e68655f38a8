/* row_parts.h - what the files that read a row share. */
#pragma once

#include "joblog/row.h"

static inline bool reject_cell(Row *row, ColumnKind kind)
{
    row->kind = ROW_BAD;
    row->flawed = kind;
    return false;
}

static inline const char *cell(const Row *row, ColumnKind kind)
{
    return row->text[kind] ? row->text[kind] : "";
}

static inline int64_t unit_of(const RowReader *reader, ColumnKind kind, int64_t usual)
{
    int place = reader->place[kind];
    int64_t unit = place < 0 ? 0 : g_array_index(reader->layout->columns, LogColumn, place).unit;
    return unit ? unit : usual;
}

/* row_size.c: its CPUs, memory and GPUs. */
bool row_read_size(const RowReader *reader, Row *row);
