// Searching and dividing a node's sorted lists.
#pragma once

#include "treewright/grow/features.hpp"
#include "treewright/grow/partition.hpp"

namespace treewright {

inline Ordered ordered(const Problem& problem, const OpenNode& node, const List& list) {
    return {list.span(), list.size < node.rows.size, problem.encoding().rankings[list.feature]};
}

void search_lists(const Problem& problem, const OpenNode& node, const Crew& crew);

// The children's lists replace the parent's. Those that have become constant are dropped.
void divide_lists(const Problem& problem, const OpenNode& parent, const Partitioner& partition,
                  OpenNode& left, OpenNode& right, const Crew& crew);

}  // namespace treewright
