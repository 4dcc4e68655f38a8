/* tree.h - a regression tree, which sorts jobs by their traits into leaves of like waits. */
#pragma once

#include "forecast/features.h"
#include "forecast/rng.h"

typedef struct {
    const uint8_t *features;
    float target, weight;
} Example;

typedef struct Tree Tree;

/* Reorders the examples. */
Tree *tree_grow(Example *examples, int count, int feature_count, Rng *rng);
void tree_destroy(Tree *tree);

int tree_leaf_count(const Tree *tree);
int tree_leaf(const Tree *tree, const uint8_t *features);
