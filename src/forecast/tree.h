/* tree.h - a regression tree, which sorts jobs by their features into leaves of similar waits. */
#pragma once

#include "forecast/features.h"
#include "forecast/rng.h"

typedef struct {
    const uint8_t *features;
    float target, weight;
} Example;

typedef struct {
    GArray *nodes; /* the caller of tree_grow releases it */
    int leaf_count;
} Tree;

/* Grows a tree from the examples, which it reorders. */
Tree tree_grow(Example *examples, int count, int feature_count, Rng *rng);

/* Returns the index of the leaf that these features fall in. */
int tree_leaf(const Tree *tree, const uint8_t *features);
