// The cases in a node, and how a split shares them out. Growing and pruning both do that.
#pragma once

#include <span>
#include <vector>

#include "treewright/data/table.hpp"

namespace treewright::quinlan {

struct Cases {
    std::vector<Index> rows;      // ascending
    std::vector<double> weights;  // empty if all are 1

    [[nodiscard]] Index size() const { return static_cast<Index>(rows.size()); }
    [[nodiscard]] double weight(std::size_t at) const { return weights.empty() ? 1 : weights[at]; }
    [[nodiscard]] double total() const;
    [[nodiscard]] std::vector<double> values(const Table& table, Index feature) const;
};

// All of `own`, and `share` of each case of `others`. If `places` is given, it receives the new
// position of each case: those of `own`, and then those of `others`.
Cases merged(Cases own, const Cases& others, double share, Index* places = nullptr);

struct Fork {
    Test test{};
    std::vector<LevelRoute> levels;
    Index n_branches = 0;  // 0 for a leaf

    // Each value's branch, or n_branches if it is unplaced.
    [[nodiscard]] std::vector<Index> route(std::span<const double> values) const;
};

// The last of the greatest weights.
Index heaviest_of(std::span<const double> weights);

// Hands out the children's cases one child at a time, so that the unplaced are never held once for
// each branch. The heaviest comes last: whoever still holds a division is in at most half of it.
class Division {
public:
    // `earlier` is empty, or weight that each branch has already and that counts towards its share.
    Division(const Cases& cases, std::span<const Index> branches, Index n_branches,
             std::span<const double> earlier = {});

    [[nodiscard]] const Cases& group(Index branch) const { return groups_[branch]; }
    [[nodiscard]] const Cases& unplaced() const { return groups_.back(); }
    [[nodiscard]] Index heaviest() const { return heaviest_; }
    [[nodiscard]] double share(Index branch) const { return shares_[branch]; }

    [[nodiscard]] bool done() const { return n_taken_ == shares_.size(); }
    [[nodiscard]] Index next_branch() const;
    Cases take_next(Index* places = nullptr);

private:
    std::vector<Cases> groups_;
    std::vector<double> shares_;
    Index heaviest_ = 0;
    Index n_taken_ = 0;
};

}  // namespace treewright::quinlan
