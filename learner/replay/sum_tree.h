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

// Of the first `count` of four children. A child of zero leaves it exactly as it was.
HD double tree_part_sum(const float *children, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++) sum += children[i];
    return sum;
}

// The child under the point that lies *fraction of the way through them all. *fraction becomes how
// far through that child it lies. A child of zero is chosen only if all are. It finds a group of
// four and then the child, since one running sum of all would take twice as long.
HD int tree_choose(const float *children, double *fraction) {
    double groups[5] = {0}, starts[4];
    for (int64_t i = 0; i < 4; i++) groups[i + 1] = groups[i] + tree_part_sum(children + 4 * i, 4);
    double point = MIN(*fraction, 1 - 0x1p-40) * groups[4];
    int group = (groups[1] <= point) + (groups[2] <= point) + (groups[3] <= point),
        first = 4 * group;
    for (int i = 0; i < 4; i++) starts[i] = groups[group] + tree_part_sum(children + first, i);
    int place = (starts[1] <= point) + (starts[2] <= point) + (starts[3] <= point);
    float size = children[first + place];
    *fraction = size > 0 ? (point - starts[place]) / size : 0;
    return first + place;
}

// The leaf under `fraction` of the total. A larger fraction never gives an earlier leaf.
HD int64_t tree_find(const SumTree *tree, double fraction) {
    int64_t index = 0;
    for (int level = tree->levels - 1; level >= 0; level--) {
        index *= TREE_FAN;
        index += tree_choose(tree_node(tree, level, index), &fraction);
        index = MIN(index, tree->counts[level] - 1);
    }
    return index;
}
