/* forest.h - a quantile regression forest that learns as it goes.
 *
 * Each leaf has a histogram of the waits of its jobs, in which recent ones weigh more. A job that
 * still waits is there too, with its age as a lower bound; without those, the recent past would
 * look too quick. Trees are regrown one at a time, so there is never a long pause. */
#pragma once

#include "forecast/features.h"

enum { BINS = 128 };

/* The chance that a value is in each bin or an earlier one. */
typedef struct {
    float up_to[BINS];
} Distribution;

typedef struct Forest Forest;
typedef struct Observation Observation;

/* Returns a forest that grows its trees from the last `memory` samples. */
Forest *forest_create(int memory);
void forest_destroy(Forest *forest);

/* Adds a sample whose bin is a lower bound. The result is valid until forest_close. */
Observation *forest_add(Forest *forest, const Features *features, double weight, int bin);
void forest_raise(Forest *forest, Observation *sample, int bin);

/* Makes the sample's bin final, as its exact value or as a lower bound. */
void forest_close(Forest *forest, Observation *sample, bool is_exact);

/* Grows the trees that are due. */
void forest_grow(Forest *forest);

/* Fills in the distribution for these features. Returns false while it has learnt nothing. */
bool forest_predict(const Forest *forest, const Features *features, Distribution *distribution);

/* Returns a quantile in bins, where bin 3 reaches from 3 to 4. */
double distribution_quantile(const Distribution *distribution, double level);
