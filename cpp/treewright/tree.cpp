#include "treewright/tree.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "treewright/require.hpp"

namespace treewright {

Tree::Tree(TreeShape shape, TreeArrays arrays, bool blends)
    : NodeTable(std::move(shape), std::move(arrays)), blends_(blends) {
    struct Unfinished {
        Index id;
        Index children_left;
    };
    std::vector<Unfinished> path;
    const std::size_t n_columns = this->shape().n_value_columns();
    subtree_end_.resize(size());
    parent_.resize(size());
    for (Index id = 0; id < size(); ++id) {
        require(id == 0 || !path.empty(),
                "The tree is damaged: it has nodes that hang from nothing.");
        check_node(id, n_columns);
        parent_[id] = path.empty() ? 0 : path.back().id;
        depth_ = std::max(depth_, static_cast<Index>(path.size()));
        if (!is_leaf(id)) {
            path.push_back({id, node(id).n_branches});
            continue;
        }
        ++n_leaves_;
        subtree_end_[id] = id + 1;
        while (!path.empty() && --path.back().children_left == 0) {
            subtree_end_[path.back().id] = id + 1;
            path.pop_back();
        }
    }
    require(path.empty(), "The tree is damaged: a split lacks a child.");
}

void Tree::check_node(Index id, std::size_t n_columns) const {
    const Node& checked = node(id);
    check_runs(id, n_columns, checked.n_branches);
    require(!blends_ || (shape().n_classes.size() == 1 && checked.n_tests <= 1 &&
                         checked.weight > 0 && std::isfinite(checked.weight)),
            "The tree is damaged: it blends, but has surrogates, weightless nodes or no classes.");
    if (is_leaf(id)) {
        require(checked.n_tests == 0, "The tree is damaged: a leaf has a test.");
        return;
    }
    require(checked.n_branches > 1 && checked.n_tests > 0 &&
                checked.missing_branch < checked.n_branches,
            "The tree is damaged: a split has no test or the wrong branches.");
}

}  // namespace treewright
