// A forest of randomized trees (Geurts et al., 2006) learns the trials' ranks from their settings.
// A setting's importance is how much the forest's prediction changes when that setting alone is
// drawn again: its total effect (Jansen, 1999). Those draws are even over the whole space, so it
// does not matter where the search happened to crowd its trials.
#include "tools/stats/importance.h"

#include <stdlib.h>

#include "common/base/error.h"
#include "common/base/memory.h"
#include "common/base/rng.h"
#include "tools/stats/ranks.h"

enum { TREES = 64, SPLIT_TRIES = 3, MIN_LEAF = 2, MAX_DEPTH = 24, PROBES = 1024, MIN_TRIALS = 20 };

// Noise alone seldom reaches this.
static const double MIN_EXPLAINED = 0.2;

typedef struct {
    int setting, left; // left is 0 in a leaf; the right child follows the left
    double split, mean;
} TreeNode;

typedef struct {
    const ImportanceData *data;
    const int *ranks;
    TreeNode *nodes;
    int node_count;
    uint64_t draws;
} Forest;

static uint64_t draw(Forest *forest) { return rng_split(0, forest->draws++); }

static const double *trial_position(const Forest *forest, int trial) {
    return forest->data->positions + (ptrdiff_t)trial * forest->data->settings;
}

static bool goes_left(const Forest *forest, const TreeNode *node, const double *position) {
    double x = position[node->setting];
    return forest->data->choices[node->setting] ? x == node->split : x <= node->split;
}

static double random_split(Forest *forest, int setting, const int *trials, int count) {
    double a = trial_position(forest, trials[rng_below(draw(forest), (uint32_t)count)])[setting];
    double b = trial_position(forest, trials[rng_below(draw(forest), (uint32_t)count)])[setting];
    return forest->data->choices[setting] ? a : a + (b - a) * rng_uniform(draw(forest));
}

// How much the split lowers the squared error.
static double split_gain(const Forest *forest, const TreeNode *node, const int *trials, int count) {
    double sum = 0;
    int left = 0;
    for (int i = 0; i < count; i++) {
        if (!goes_left(forest, node, trial_position(forest, trials[i]))) continue;
        sum += forest->ranks[trials[i]] - node->mean;
        left++;
    }
    return MIN(left, count - left) < MIN_LEAF ? 0 : sum * sum / left + sum * sum / (count - left);
}

static void grow(Forest *forest, TreeNode *node, int *trials, int count, int depth) {
    double sum = 0, best_gain = 0;
    for (int i = 0; i < count; i++) sum += forest->ranks[trials[i]];
    *node = (TreeNode){.mean = sum / count};
    if (count < 2 * MIN_LEAF || depth == MAX_DEPTH) return;
    for (int i = 0; i < SPLIT_TRIES * forest->data->settings; i++) {
        TreeNode candidate = {.setting = i % forest->data->settings, .mean = node->mean};
        candidate.split = random_split(forest, candidate.setting, trials, count);
        double gain = split_gain(forest, &candidate, trials, count);
        if (gain <= best_gain) continue;
        best_gain = gain;
        *node = candidate;
    }
    if (best_gain == 0) return;
    int left = 0;
    for (int i = 0; i < count; i++) {
        int trial = trials[i];
        if (!goes_left(forest, node, trial_position(forest, trial))) continue;
        trials[i] = trials[left];
        trials[left++] = trial;
    }
    node->left = forest->node_count;
    forest->node_count += 2;
    grow(forest, &forest->nodes[node->left], trials, left, depth + 1);
    grow(forest, &forest->nodes[node->left + 1], trials + left, count - left, depth + 1);
}

// Node `tree` is that tree's root.
static double tree_predict(const Forest *forest, int tree, const double *position) {
    const TreeNode *node = &forest->nodes[tree];
    while (node->left) node = &forest->nodes[node->left + !goes_left(forest, node, position)];
    return node->mean;
}

static double forest_predict(const Forest *forest, const double *position) {
    double sum = 0;
    for (int tree = 0; tree < TREES; tree++) sum += tree_predict(forest, tree, position);
    return sum / TREES;
}

// Each tree leaves out a quarter of the trials, and each trial is left out by a quarter of them.
static bool is_held_out(int tree, int trial) {
    return (int)(rng_split(rng_mix((uint64_t)tree / 4 + 1), (uint64_t)trial) % 4) == tree % 4;
}

static double explained_share(const Forest *forest) {
    double error = 0, spread = 0;
    int count = forest->data->trials;
    for (int trial = 0; trial < count; trial++) {
        double sum = 0, rank = forest->ranks[trial];
        for (int tree = 0; tree < TREES; tree++)
            if (is_held_out(tree, trial))
                sum += tree_predict(forest, tree, trial_position(forest, trial));
        double miss = sum * 4 / TREES - rank;
        error += miss * miss;
        spread += (rank - count + 1) * (rank - count + 1);
    }
    return spread > error ? 1 - error / spread : 0;
}

static double random_position(Forest *forest, int setting) {
    uint32_t choices = (uint32_t)forest->data->choices[setting];
    return choices ? (double)rng_below(draw(forest), choices) : rng_uniform(draw(forest));
}

static bool measure_shares(double *shares, Forest *forest) {
    int settings = forest->data->settings;
    double total = 0, position[IMPORTANCE_MAX_SETTINGS];
    for (int probe = 0; probe < PROBES; probe++) {
        for (int s = 0; s < settings; s++) position[s] = random_position(forest, s);
        double before = forest_predict(forest, position);
        for (int s = 0; s < settings; s++) {
            position[s] = random_position(forest, s);
            double after = forest_predict(forest, position);
            shares[s] += (after - before) * (after - before);
            total += (after - before) * (after - before);
            before = after;
        }
    }
    for (int s = 0; total > 0 && s < settings; s++) shares[s] /= total;
    return total > 0;
}

Importance importance_measure(const ImportanceData *data) {
    CHECK(data->settings <= IMPORTANCE_MAX_SETTINGS);
    Importance importance = {0};
    if (data->trials < MIN_TRIALS) return importance;
    int *ranks = scores_doubled_ranks(data->scores, data->trials);
    int *trials = NEW_ARRAY(int, data->trials);
    Forest forest = {data, ranks, NEW_ARRAY(TreeNode, TREES * data->trials), TREES, 0};
    for (int tree = 0; tree < TREES; tree++) {
        int count = 0;
        for (int trial = 0; trial < data->trials; trial++)
            if (!is_held_out(tree, trial)) trials[count++] = trial;
        grow(&forest, &forest.nodes[tree], trials, count, 0);
    }
    importance.explained = explained_share(&forest);
    importance.known =
        importance.explained >= MIN_EXPLAINED && measure_shares(importance.shares, &forest);
    free(forest.nodes);
    free(trials);
    free(ranks);
    return importance;
}
