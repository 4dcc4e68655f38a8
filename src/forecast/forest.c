#include "forecast/forest.h"

#include "base/foreach.h"
#include "forecast/tree.h"

#include <string.h>

enum { TREES = 40 };

/* In samples. Leaves follow the present closely, and the shape of a tree more slowly. */
#define LEAF_HALF_LIFE 3000.
#define GROWTH_HALF_LIFE 15000.

/* A tree is grown from about so many samples, and never from more than this part of them. */
#define MAX_EXAMPLES 16000
#define MAX_PART 0.7

/* In growing a tree, a lower bound stands for a value so many bins above it. */
#define BEYOND_A_BOUND 5

/* A tree is replaced whenever the samples have grown by a 200th, within these bounds. Most of the
 * time goes on that. */
enum { TURNS_IN_ALL = 200, MIN_TURN = 2, MAX_TURN = 300 };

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
    Tree *tree;
    Leaf *leaves;
    int64_t born; /* a sample of that number weighs its own weight here */
} Plot;

struct Forest {
    int memory, feature_count;
    GPtrArray *samples; /* the last `memory` or a few more, and all that are open */
    int64_t added, tended;
    Plot plots[TREES];
    int plot_count, oldest;
    Rng rng;
};

Forest *forest_create(int memory)
{
    Forest *forest = g_new(Forest, 1);
    *forest = (Forest){memory, .samples = g_ptr_array_new()};
    return forest;
}

static void plot_clear(Plot *plot)
{
    g_clear_pointer(&plot->tree, tree_destroy);
    g_free(plot->leaves);
}

void forest_destroy(Forest *forest)
{
    for (int i = 0; i < forest->plot_count; i++)
        plot_clear(&forest->plots[i]);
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

static void enter(Forest *forest, int plot, Observation *sample)
{
    sample->leaves[plot] = tree_leaf(forest->plots[plot].tree, sample->features);
    Leaf *leaf = &forest->plots[plot].leaves[sample->leaves[plot]];
    float weight = decayed(sample, forest->plots[plot].born, LEAF_HALF_LIFE);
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
    for (int plot = 0; plot < forest->plot_count; plot++)
        enter(forest, plot, sample);
    return sample;
}

static void move(Forest *forest, Observation *sample, int bin, bool is_exact)
{
    int before = sample->bin;
    sample->bin = bin;
    sample->is_exact = is_exact;
    for (int plot = 0; plot < forest->plot_count; plot++) {
        Leaf *leaf = &forest->plots[plot].leaves[sample->leaves[plot]];
        float weight = decayed(sample, forest->plots[plot].born, LEAF_HALF_LIFE);
        leaf->at_least[before] = MAX(leaf->at_least[before] - weight, 0);
        *count_of(leaf, sample) += weight;
    }
}

void forest_raise(Forest *forest, Observation *sample, int bin)
{
    if (bin > sample->bin)
        move(forest, sample, bin, false);
}

void forest_close(Forest *forest, Observation *sample, bool is_exact)
{
    sample->is_open = false;
    if (is_exact)
        move(forest, sample, sample->bin, true);
}

/* A random part, with fewer of those that weigh little. */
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
    int place = forest->oldest;
    Plot *plot = &forest->plots[place];
    plot_clear(plot);
    plot->tree = tree_grow(examples, count, forest->feature_count, &forest->rng);
    plot->leaves = g_new0(Leaf, tree_leaf_count(plot->tree));
    plot->born = forest->added;
    FOR_EACH(Observation, sample, forest->samples)
        enter(forest, place, sample);
    forest->oldest = (place + 1) % TREES;
    forest->plot_count = MAX(forest->plot_count, place + 1);
}

void forest_tend(Forest *forest)
{
    int64_t turn = CLAMP(forest->added / TURNS_IN_ALL, MIN_TURN, MAX_TURN);
    int64_t due = (forest->added - forest->tended) / turn;
    forest->tended += due * turn;
    for (due = MIN(due, TREES); due > 0; due--)
        replace_a_tree(forest);
}

bool forest_predict(const Forest *forest, const Features *features, Distribution *distribution)
{
    Leaf mix = {0};
    for (int plot = 0; plot < forest->plot_count; plot++) {
        const Leaf *leaf =
            &forest->plots[plot].leaves[tree_leaf(forest->plots[plot].tree, features->of)];
        float share = leaf->total > 0 ? 1 / leaf->total : 0;
        for (int bin = 0; bin < BINS; bin++) {
            mix.exact[bin] += share * leaf->exact[bin];
            mix.at_least[bin] += share * leaf->at_least[bin];
        }
    }

    /* Kaplan and Meier's estimate. What outlasts every exact value goes in the last bin that has
     * any. */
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
