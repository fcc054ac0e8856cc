// Picks the sweep that suits a node, and scans features with it.
#pragma once

#include <cstdint>
#include <vector>

#include "treewright/split/judge.hpp"
#include "treewright/split/medians.hpp"
#include "treewright/split/sweeps.hpp"

namespace treewright {

// One thread's.
class Scanner {
public:
    void start(const NodeView& node);

    void scan_rows(const Trial& trial, const Ordered& rows, const Segment& segment = {});
    void scan_bins(const Trial& trial, const Ordered& order, const double* bins);

    // For a segment. States have at most a node's lanes, and add up.
    [[nodiscard]] bool takes_segments() const { return node().medians == nullptr; }
    void add_up(std::span<const Entry> entries, double* state);

    // Whether every cut's gain is right if just its left side is summed, for any feature.
    [[nodiscard]] bool sweeps_from_one_end() const;

    // In such a node of up to this many rows, the cuts of many features share a block. Each list
    // must be of a numeric feature that is not constant, with a value for each row.
    static constexpr Index short_list = Block::capacity / 2;
    void scan_short_lists(Contest& contest, std::span<const List> lists, const Ranking* rankings);

    [[nodiscard]] Judge& judge() { return judge_; }
    [[nodiscard]] const NodeView& node() const { return judge_.node(); }

private:
    template <class Action>
    void with_row_sweep(const Action& action);
    void prepare_rises();
    [[nodiscard]] std::span<double> sums() { return {sums_.data(), node().n_lanes()}; }

    Judge judge_;
    Record row_record_ = Record::sums;
    MedianSides medians_;
    std::vector<double> sums_;
    std::vector<double> missing_;
    Buffer<ClassCount> counts_;
    std::vector<std::int64_t> rises_;
    double rise_unit_ = 0;
};

}  // namespace treewright
