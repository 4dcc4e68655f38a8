#include "forecast/tree.h"

enum { VALUES = 256, MAX_DEPTH = 40, MIN_LEAF = 3 };

#define MAX_EXAMINED 300    /* examples, to choose one split */
#define FEATURES_TRIED 0.25 /* the fraction of the features that one split considers */

/* A split must gain at least this, in squared bins for an example of mean weight. */
#define MIN_GAIN 0.3

/* The two children of a node are neighbours. A leaf has its number in `next`. */
typedef struct {
    uint16_t next;
    uint8_t feature, threshold; /* values up to `threshold` go to the first child */
    bool is_leaf;
} TreeNode;

typedef struct {
    float weight, sum, count;
} TargetSums;

/* The examples of a node, by their value of one feature. */
typedef struct {
    TargetSums of[VALUES];
    uint64_t used[VALUES / 64];
} FeatureHistogram;

typedef struct {
    Tree *tree;
    Rng *rng;
    uint8_t order[MAX_FEATURES]; /* the first `tried` are those of this node */
    int feature_count, tried;
    FeatureHistogram *histograms;
} Growth;

typedef struct {
    double gain;
    int feature, threshold;
} Split;

static void sums_add(TargetSums *sums, TargetSums more)
{
    *sums =
        (TargetSums){sums->weight + more.weight, sums->sum + more.sum, sums->count + more.count};
}

/* Updates `best` if a split on this feature gains more, and empties the histogram. */
static void find_threshold(FeatureHistogram *histogram, TargetSums all, int feature, Split *best)
{
    TargetSums below = {0};
    int previous = 0;
    for (int word = 0; word < VALUES / 64; word++)
        for (; histogram->used[word]; histogram->used[word] &= histogram->used[word] - 1) {
            int value = 64 * word + __builtin_ctzll(histogram->used[word]);
            float above = all.weight - below.weight;
            if (MIN(below.count, all.count - below.count) >= MIN_LEAF && above > 0) {
                float gap = below.sum * all.weight - all.sum * below.weight;
                float gain = gap * gap / (below.weight * above * all.weight);
                if (gain > best->gain)
                    *best = (Split){gain, feature, (previous + value - 1) / 2};
            }
            sums_add(&below, histogram->of[value]);
            histogram->of[value] = (TargetSums){0};
            previous = value;
        }
}

static Split find_split(Growth *growth, const Example *examples, int count)
{
    for (int i = 0; i < growth->tried; i++) {
        int other = i + rng_below(growth->rng, growth->feature_count - i);
        uint8_t feature = growth->order[other];
        growth->order[other] = growth->order[i];
        growth->order[i] = feature;
    }
    TargetSums all = {0};
    for (int i = 0, stride = 1 + count / MAX_EXAMINED; i < count; i += stride) {
        TargetSums one = {examples[i].weight, examples[i].weight * examples[i].target, 1};
        sums_add(&all, one);
        for (int j = 0; j < growth->tried; j++) {
            uint8_t value = examples[i].features[growth->order[j]];
            sums_add(&growth->histograms[j].of[value], one);
            growth->histograms[j].used[value / 64] |= UINT64_C(1) << value % 64;
        }
    }
    Split best = {MIN_GAIN * all.weight / all.count, -1};
    for (int j = 0; j < growth->tried; j++)
        find_threshold(&growth->histograms[j], all, growth->order[j], &best);
    return best;
}

/* Moves the examples of the first child to the front, and returns how many there are. */
static int divide(Example *examples, int count, Split split)
{
    int first = 0;
    for (int i = 0; i < count; i++) {
        Example example = examples[i];
        examples[i] = examples[first];
        examples[first] = example;
        first += example.features[split.feature] <= split.threshold;
    }
    return first;
}

static void grow(Growth *growth, guint index, Example *examples, int count, int depth)
{
    GArray *nodes = growth->tree->nodes;
    bool may_split = count >= 2 * MIN_LEAF && depth < MAX_DEPTH && nodes->len < UINT16_MAX - 1;
    Split split = may_split ? find_split(growth, examples, count) : (Split){.feature = -1};
    if (split.feature < 0) {
        g_array_index(nodes, TreeNode, index) =
            (TreeNode){growth->tree->leaf_count++, .is_leaf = true};
        return;
    }
    guint next = nodes->len;
    g_array_set_size(nodes, next + 2);
    g_array_index(nodes, TreeNode, index) = (TreeNode){next, split.feature, split.threshold};
    int first = divide(examples, count, split);
    grow(growth, next, examples, first, depth + 1);
    grow(growth, next + 1, examples + first, count - first, depth + 1);
}

Tree tree_grow(Example *examples, int count, int feature_count, Rng *rng)
{
    Tree tree = {g_array_set_size(g_array_new(FALSE, FALSE, sizeof(TreeNode)), 1)};
    int tried = (int)ceil(feature_count * FEATURES_TRIED);
    g_autofree FeatureHistogram *histograms = g_new0(FeatureHistogram, tried);
    Growth growth = {&tree, rng, .feature_count = feature_count, .tried = tried,
                     .histograms = histograms};
    for (int i = 0; i < feature_count; i++)
        growth.order[i] = i;
    grow(&growth, 0, examples, count, 0);
    return tree;
}

int tree_leaf(const Tree *tree, const uint8_t *features)
{
    const TreeNode *nodes = (const TreeNode *)tree->nodes->data;
    const TreeNode *at = nodes;
    while (!at->is_leaf)
        at = &nodes[at->next + (features[at->feature] > at->threshold)];
    return at->next;
}
