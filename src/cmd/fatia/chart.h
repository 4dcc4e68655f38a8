/* chart.h - charts in SVG, for a sheet's page. On a terminal they are left out. */
#pragma once

#include "cmd/fatia/document.h"

typedef enum { UNIT_COUNT, UNIT_SECONDS, UNIT_FRACTION } Unit;

/* A list of these ends with one without a name, and has at most three. */
typedef struct {
    const char *name;
    const json_t *data; /* for bars, a list of objects; for a line, a curve */
    const char *key;    /* for bars */
} Series;

/* A cluster of bars for each of the first `most` objects, labelled with its "name". */
void chart_bars(Document *document, const char *title, Unit unit, size_t most,
                const Series *series);
void chart_lines(Document *document, const char *title, const Series *series);
