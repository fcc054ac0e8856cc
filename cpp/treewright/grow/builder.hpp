// The order in which nodes are split, and who splits them.
#pragma once

#include "treewright/grow/pieces.hpp"
#include "treewright/grow/problem.hpp"
#include "treewright/parallel.hpp"

namespace treewright {

Pieces build(const Problem& problem, Team team);

}  // namespace treewright
