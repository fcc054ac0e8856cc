// Pruning a finished tree.
#pragma once

#include "treewright/data/table.hpp"
#include "treewright/data/targets.hpp"
#include "treewright/prune/risk.hpp"

namespace treewright::quinlan {

// C5.0's last pass: cuts the weakest links while the training error stays within a standard error,
// and then as many more as it takes to leave no more than `max_leaves`.
Tree prune_globally(const Tree& tree, const Loss& loss, Index max_leaves);

// The smallest subtree with the fewest errors on a test sample. A row that a split cannot place
// counts in every branch by its share. A label after the tree's last class is always an error.
Tree prune_by_reduced_error(const Tree& tree, const Table& table, const Targets& targets);

}  // namespace treewright::quinlan
