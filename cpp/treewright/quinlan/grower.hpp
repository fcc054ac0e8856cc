// Grows and prunes one tree.
#pragma once

#include "treewright/quinlan/cases.hpp"
#include "treewright/quinlan/task.hpp"

namespace treewright::quinlan {

// `cases` has the encoding's rows. Unless it `keeps_lists`, this uses up the encoding's lists.
Tree grow_tree(const Task& task, const Cases& cases, bool keeps_lists, Team team);

}  // namespace treewright::quinlan
