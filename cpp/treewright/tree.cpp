#include "treewright/tree.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "treewright/buffer.hpp"
#include "treewright/require.hpp"
#include "treewright/watch.hpp"

namespace treewright {

Tree::Tree(TreeShape shape, TreeArrays arrays, bool blends, Team team)
    : NodeTable(std::move(shape), std::move(arrays), team), blends_(blends) {
    constexpr std::size_t length = 16384;
    const std::size_t n_columns = this->shape().n_value_columns();
    team.for_each(1 + Team::n_ranges(size(), length), [&](std::size_t job, std::size_t /*worker*/) {
        if (job == 0) {
            link_nodes();
            return;
        }
        checkpoint(length);
        const std::size_t end = std::min<std::size_t>(job * length, size());
        for (auto id = static_cast<Index>((job - 1) * length); id < end; ++id) {
            check_node(id, n_columns);
        }
    });
}

// From the last node back, the subtrees that are waiting for their parent form a stack.
void Tree::link_nodes() {
    reserve_huge(subtree_end_, size());
    reserve_huge(parent_, size());
    subtree_end_.resize(size());
    parent_.resize(size());
    struct Subtree {
        Index root;
        Index depth;
    };
    std::vector<Subtree> waiting;
    for (Index id = size(); id-- > 0;) {
        require(node(id).n_branches <= waiting.size(),
                "The tree is damaged: a split lacks a child.");
        Index end = id + 1;
        Index depth = 0;
        for (Index branch = 0; branch < node(id).n_branches; ++branch) {
            const Subtree child = waiting.back();
            waiting.pop_back();
            parent_[child.root] = id;
            end = subtree_end_[child.root];
            depth = std::max(depth, child.depth + 1);
        }
        subtree_end_[id] = end;
        n_leaves_ += depth == 0 ? 1 : 0;
        waiting.push_back({id, depth});
    }
    require(waiting.size() == 1, "The tree is damaged: it has nodes that hang from nothing.");
    depth_ = waiting[0].depth;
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
