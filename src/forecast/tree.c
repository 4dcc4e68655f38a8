#include "forecast/tree.h"

enum { VALUES = 256, DEEPEST = 40, MIN_LEAF = 3 };

/* Of the examples and of the traits, to choose one cut. */
#define MAX_EXAMINED 300
#define FEATURES_TRIED 0.25

/* In squared bins: a cut that gains less, for an example of mean weight, is not made. */
#define MIN_GAIN 0.3

/* The two children of a fork are neighbours. A leaf has its number in `next`. */
typedef struct {
    uint16_t next;
    uint8_t feature, most; /* up to which the first child is taken */
    bool is_leaf;
} TreeNode;

struct Tree {
    GArray *forks;
    int leaf_count;
};

typedef struct {
    float weight, sum, count;
} TargetSums;

/* The examples of a fork, by their value of one trait. */
typedef struct {
    TargetSums of[VALUES];
    uint64_t used[VALUES / 64];
} FeatureHistogram;

typedef struct {
    Tree *tree;
    Rng *rng;
    uint8_t order[MAX_FEATURES]; /* the first `tried` are those of this fork */
    int feature_count, tried;
    FeatureHistogram *censuses;
} Growth;

typedef struct {
    double gain;
    int feature, most;
} Split;

static void tally_add(TargetSums *tally, TargetSums more)
{
    *tally =
        (TargetSums){tally->weight + more.weight, tally->sum + more.sum, tally->count + more.count};
}

/* By how much each cut lessens the squared error. It leaves the census empty for the next fork. */
static void find_cut(FeatureHistogram *histogram, TargetSums all, int feature, Split *best)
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
            tally_add(&below, histogram->of[value]);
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
        tally_add(&all, one);
        for (int j = 0; j < growth->tried; j++) {
            uint8_t value = examples[i].features[growth->order[j]];
            tally_add(&growth->censuses[j].of[value], one);
            growth->censuses[j].used[value / 64] |= UINT64_C(1) << value % 64;
        }
    }
    Split best = {MIN_GAIN * all.weight / all.count, -1};
    for (int j = 0; j < growth->tried; j++)
        find_cut(&growth->censuses[j], all, growth->order[j], &best);
    return best;
}

/* Returns how many go first. */
static int divide(Example *examples, int count, Split split)
{
    int first = 0;
    for (int i = 0; i < count; i++) {
        Example example = examples[i];
        examples[i] = examples[first];
        examples[first] = example;
        first += example.features[split.feature] <= split.most;
    }
    return first;
}

static void grow(Growth *growth, guint place, Example *examples, int count, int depth)
{
    GArray *forks = growth->tree->forks;
    bool may_split = count >= 2 * MIN_LEAF && depth < DEEPEST && forks->len < UINT16_MAX - 1;
    Split split = may_split ? find_split(growth, examples, count) : (Split){.feature = -1};
    if (split.feature < 0) {
        g_array_index(forks, TreeNode, place) =
            (TreeNode){growth->tree->leaf_count++, .is_leaf = true};
        return;
    }
    guint next = forks->len;
    g_array_set_size(forks, next + 2);
    g_array_index(forks, TreeNode, place) = (TreeNode){next, split.feature, split.most};
    int first = divide(examples, count, split);
    grow(growth, next, examples, first, depth + 1);
    grow(growth, next + 1, examples + first, count - first, depth + 1);
}

Tree *tree_grow(Example *examples, int count, int feature_count, Rng *rng)
{
    Tree *tree = g_new(Tree, 1);
    *tree = (Tree){g_array_set_size(g_array_new(FALSE, FALSE, sizeof(TreeNode)), 1)};
    int tried = (int)ceil(feature_count * FEATURES_TRIED);
    g_autofree FeatureHistogram *censuses = g_new0(FeatureHistogram, tried);
    Growth growth = {tree, rng, .feature_count = feature_count, .tried = tried,
                     .censuses = censuses};
    for (int i = 0; i < feature_count; i++)
        growth.order[i] = i;
    grow(&growth, 0, examples, count, 0);
    return tree;
}

void tree_destroy(Tree *tree)
{
    g_array_unref(tree->forks);
    g_free(tree);
}

int tree_leaf_count(const Tree *tree)
{
    return tree->leaf_count;
}

int tree_leaf(const Tree *tree, const uint8_t *features)
{
    const TreeNode *forks = (const TreeNode *)tree->forks->data;
    const TreeNode *at = forks;
    while (!at->is_leaf)
        at = &forks[at->next + (features[at->feature] > at->most)];
    return at->next;
}
