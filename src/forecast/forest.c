#include "forecast/forest.h"

#include "base/foreach.h"
#include "forecast/tree.h"

#include <string.h>

enum { TREES = 40 };

/* Half-lives count samples. Leaves follow the present closely, and a tree's shape slowly. */
#define LEAF_HALF_LIFE 3000.
#define GROWTH_HALF_LIFE 15000.

/* A tree is grown from about so many samples, and never from more than this part of them. */
#define MAX_EXAMPLES 16000
#define MAX_PART 0.7

/* In growing a tree, a lower bound stands for a value so many bins above it. */
#define BEYOND_A_BOUND 5

/* A tree is replaced whenever the samples have grown by a 200th, within these bounds. That takes
 * most of the time. */
enum { INTERVAL_DIVISOR = 200, MIN_INTERVAL = 2, MAX_INTERVAL = 300 };

struct Observation {
    int64_t number;
    float weight;
    int bin;
    bool is_open, is_exact;
    uint16_t leaves[TREES];
    uint8_t features[];
};

typedef struct {
    float exact[BINS], at_least[BINS];
    float total;
} Leaf;

typedef struct {
    Tree tree;
    Leaf *leaves;
    int64_t born; /* the number of the sample whose weight is not decayed here */
} GrownTree;

struct Forest {
    int memory, feature_count;
    GPtrArray *samples; /* the last `memory` or a few more, and all that are open */
    int64_t added, grown_at;
    GrownTree trees[TREES];
    int tree_count, oldest;
    Rng rng;
};

Forest *forest_create(int memory)
{
    return NEW(Forest, memory, .samples = g_ptr_array_new());
}

static void grown_tree_clear(GrownTree *grown)
{
    g_clear_pointer(&grown->tree.nodes, g_array_unref);
    g_free(grown->leaves);
}

void forest_destroy(Forest *forest)
{
    for (int i = 0; i < forest->tree_count; i++)
        grown_tree_clear(&forest->trees[i]);
    g_ptr_array_set_free_func(forest->samples, g_free);
    g_ptr_array_unref(forest->samples);
    g_free(forest);
}

static float decayed(const Observation *sample, int64_t now, double half_life)
{
    return sample->weight * exp2f((float)MAX((double)(sample->number - now) / half_life, -20));
}

static float *count_of(Leaf *leaf, const Observation *sample)
{
    return &(sample->is_exact ? leaf->exact : leaf->at_least)[sample->bin];
}

static void add_to_leaf(Forest *forest, int index, Observation *sample)
{
    GrownTree *grown = &forest->trees[index];
    sample->leaves[index] = tree_leaf(&grown->tree, sample->features);
    Leaf *leaf = &grown->leaves[sample->leaves[index]];
    float weight = decayed(sample, grown->born, LEAF_HALF_LIFE);
    *count_of(leaf, sample) += weight;
    leaf->total += weight;
}

Observation *forest_add(Forest *forest, const Features *features, double weight, int bin)
{
    Observation *sample = g_malloc(sizeof(Observation) + features->count);
    *sample = (Observation){forest->added++, (float)weight, bin, .is_open = true};
    memcpy(sample->features, features->of, features->count);
    forest->feature_count = features->count;
    g_ptr_array_add(forest->samples, sample);
    for (int i = 0; i < forest->tree_count; i++)
        add_to_leaf(forest, i, sample);
    return sample;
}

static void move_to_bin(Forest *forest, Observation *sample, int bin, bool is_exact)
{
    int before = sample->bin;
    sample->bin = bin;
    sample->is_exact = is_exact;
    for (int i = 0; i < forest->tree_count; i++) {
        Leaf *leaf = &forest->trees[i].leaves[sample->leaves[i]];
        float weight = decayed(sample, forest->trees[i].born, LEAF_HALF_LIFE);
        leaf->at_least[before] = MAX(leaf->at_least[before] - weight, 0);
        *count_of(leaf, sample) += weight;
    }
}

void forest_raise(Forest *forest, Observation *sample, int bin)
{
    if (bin > sample->bin)
        move_to_bin(forest, sample, bin, false);
}

void forest_close(Forest *forest, Observation *sample, bool is_exact)
{
    sample->is_open = false;
    if (is_exact)
        move_to_bin(forest, sample, sample->bin, true);
}

/* Picks samples at random, with a lower chance for light ones. Returns how many it picked. */
static int choose_examples(Forest *forest, Example *examples)
{
    double total = 0;
    int count = 0;
    FOR_EACH(const Observation, sample, forest->samples) {
        float target = (float)(sample->bin + (sample->is_exact ? 0 : BEYOND_A_BOUND));
        examples[count] =
            (Example){sample->features, target, decayed(sample, forest->added, GROWTH_HALF_LIFE)};
        total += examples[count++].weight;
    }
    int chosen = 0;
    for (int i = 0; i < count; i++) {
        double chance = MIN(examples[i].weight * MAX_EXAMPLES / total, MAX_PART);
        if (rng_uniform(&forest->rng) >= chance)
            continue;
        examples[chosen] = examples[i];
        examples[chosen++].weight /= (float)chance;
    }
    return chosen;
}

static void forget_the_oldest(Forest *forest)
{
    guint kept = 0;
    FOR_EACH(Observation, sample, forest->samples)
        if (sample->is_open || sample->number >= forest->added - forest->memory)
            forest->samples->pdata[kept++] = sample;
        else
            g_free(sample);
    g_ptr_array_set_size(forest->samples, (int)kept);
}

static void replace_a_tree(Forest *forest)
{
    forget_the_oldest(forest);
    g_autofree Example *examples = g_new(Example, forest->samples->len);
    int count = choose_examples(forest, examples);
    int index = forest->oldest;
    GrownTree *grown = &forest->trees[index];
    grown_tree_clear(grown);
    grown->tree = tree_grow(examples, count, forest->feature_count, &forest->rng);
    grown->leaves = g_new0(Leaf, grown->tree.leaf_count);
    grown->born = forest->added;
    FOR_EACH(Observation, sample, forest->samples)
        add_to_leaf(forest, index, sample);
    forest->oldest = (index + 1) % TREES;
    forest->tree_count = MAX(forest->tree_count, index + 1);
}

void forest_grow(Forest *forest)
{
    int64_t interval = CLAMP(forest->added / INTERVAL_DIVISOR, MIN_INTERVAL, MAX_INTERVAL);
    int64_t due = (forest->added - forest->grown_at) / interval;
    forest->grown_at += due * interval;
    for (due = MIN(due, TREES); due > 0; due--)
        replace_a_tree(forest);
}

bool forest_predict(const Forest *forest, const Features *features, Distribution *distribution)
{
    Leaf mix = {0};
    for (const GrownTree *grown = forest->trees; grown < forest->trees + forest->tree_count;
         grown++) {
        const Leaf *leaf = &grown->leaves[tree_leaf(&grown->tree, features->of)];
        float share = leaf->total > 0 ? 1 / leaf->total : 0;
        for (int bin = 0; bin < BINS; bin++) {
            mix.exact[bin] += share * leaf->exact[bin];
            mix.at_least[bin] += share * leaf->at_least[bin];
        }
    }

    /* This is the Kaplan-Meier estimate. What is left goes in the last bin that is in use. */
    double at_risk = 0;
    for (int bin = 0; bin < BINS; bin++)
        at_risk += mix.exact[bin] + mix.at_least[bin];
    double all = at_risk;
    double survival = 1;
    for (int bin = 0; bin < BINS; bin++) {
        double left = at_risk - mix.exact[bin] - mix.at_least[bin];
        survival *= left > 1e-5 * all ? 1 - mix.exact[bin] / at_risk : 0;
        distribution->up_to[bin] = (float)(1 - survival);
        at_risk = left;
    }
    return all > 0;
}

double distribution_quantile(const Distribution *distribution, double level)
{
    int bin = 0;
    while (distribution->up_to[bin] < level)
        bin++;
    double before = bin ? distribution->up_to[bin - 1] : 0;
    return bin + (level - before) / (distribution->up_to[bin] - before);
}
