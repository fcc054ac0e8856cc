// A few rows of any table, copied out as doubles for just the features that a model tests.
#pragma once

#include <vector>

#include "treewright/data/table.hpp"

namespace treewright {

// Numbers the tested features 0, 1, 2 and so on. All the others share the slot after those.
struct Slots {
    Slots(std::vector<Index> tested, Index n_features);

    std::vector<Index> features;
    std::vector<Index> of_feature;
};

// One thread's.
class RowBlock {
public:
    static constexpr std::size_t max_rows = 256;

    // Both must outlive this. A sparse table must have compressed rows.
    RowBlock(const Table& table, const Slots& slots);

    [[nodiscard]] std::size_t capacity() const { return capacity_; }
    void load(std::size_t first, std::size_t n_rows);

    [[nodiscard]] std::size_t size() const { return rows_.size(); }
    [[nodiscard]] const double* column(Index feature) const {
        return &values_[slots_->of_feature[feature] * capacity_];
    }

    // A function of a row and a feature, which holds all that it needs in registers.
    [[nodiscard]] auto reader() const {
        return
            [values = values_.data(), slots = slots_->of_feature.data(), length = capacity_](
                std::size_t row, Index feature) { return values[(slots[feature] * length) + row]; };
    }

private:
    void spread_sparse(bool erases);

    const Table* table_;
    const Slots* slots_;
    std::size_t capacity_;
    std::vector<Index> rows_;
    std::vector<double> values_;
};

}  // namespace treewright
