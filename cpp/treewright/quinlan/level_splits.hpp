// Splits of a category: a branch for each level, or for each group of levels.
#pragma once

#include <vector>

#include "treewright/quinlan/offer.hpp"
#include "treewright/quinlan/task.hpp"

namespace treewright::quinlan {

// One thread's.
class LevelSplits {
public:
    explicit LevelSplits(const Task& task) : options_(task.options), tally_(task.n_classes()) {}

    // The items of `order` are positions in the node, or else they index `bins` if that is given.
    void search(const NodeView& node, const Ordered& order, const double* bins, Offer& offer);

private:
    struct Group {
        Counts counts;
        double weight = 0;
        double risk = 0;
    };

    void add_items(const NodeView& node, std::span<const Entry> entries, const double* bins);
    void close(Group& group);
    [[nodiscard]] double risk_of_union(const Group& one, const Group& other);
    [[nodiscard]] bool measure(double naming_cost, Offer& offer);
    void bundle_levels();
    void group_levels(Offer& offer);

    const Options* options_;
    Tally tally_;
    Information information_;
    Counts counts_;
    std::vector<Group> storage_;
    std::span<Group> groups_;      // one that was merged into another has no weight
    std::vector<Index> group_of_;  // each level
    std::vector<double> losses_;   // of merging each pair
    std::vector<double> weights_;
    double placed_risk_ = 0;
    double unplaced_ = 0;
};

}  // namespace treewright::quinlan
