// A tree over non-negative leaves, in which each node holds the sum of its children. A parent is
// always added up anew from them, so no error builds up and the order of changes does not matter.
#pragma once

#include "common/base/portable.h"

// A node's children fill one cache line.
enum { TREE_BITS = 4, TREE_FAN = 1 << TREE_BITS, TREE_MAX_LEVELS = 12 };

// Level 0 is the leaves, and the last has at most TREE_FAN nodes: the root is not kept. Each level
// is padded with zeros to a multiple of TREE_FAN.
typedef struct {
    float *nodes;
    int64_t starts[TREE_MAX_LEVELS], counts[TREE_MAX_LEVELS];
    int levels;
} SumTree;

HD float *tree_node(const SumTree *tree, int level, int64_t index) {
    return tree->nodes + tree->starts[level] + index;
}

HD void tree_add_up(const SumTree *tree, int level, int64_t index) {
    const float *children = tree_node(tree, level - 1, index * TREE_FAN);
    float quarters[4];
    for (int i = 0; i < 4; i++)
        quarters[i] = (children[i] + children[i + 4]) + (children[i + 8] + children[i + 12]);
    *tree_node(tree, level, index) = (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
}

// The child under the point that lies *share of the way through them all. *share becomes how far
// through that child it lies. A child of zero is chosen only if all are.
HD int tree_choose(const float *children, double *share) {
    double before[TREE_FAN + 1] = {0};
    for (int i = 0; i < TREE_FAN; i++) before[i + 1] = before[i] + children[i];
    double point = MIN(*share, 1 - 0x1p-40) * before[TREE_FAN];
    int child = 0;
    for (int i = 1; i < TREE_FAN; i++) child += before[i] <= point;
    *share = children[child] > 0 ? (point - before[child]) / children[child] : 0;
    return child;
}

// The leaf under `share` of the total. A larger share never gives an earlier leaf.
HD int64_t tree_find(const SumTree *tree, double share) {
    int64_t index = 0;
    for (int level = tree->levels - 1; level >= 0; level--) {
        index *= TREE_FAN;
        index += tree_choose(tree_node(tree, level, index), &share);
        index = MIN(index, tree->counts[level] - 1);
    }
    return index;
}
