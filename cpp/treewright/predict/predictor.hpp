// Sends rows to their leaves.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "treewright/data/table.hpp"
#include "treewright/parallel.hpp"
#include "treewright/predict/row_block.hpp"
#include "treewright/tree.hpp"

namespace treewright {

// Calls job(begin, end) on ranges of the table's rows, from as many threads as they can keep busy.
// Throws std::invalid_argument if the table has other features, or compressed columns.
void share_out_rows(const Table& table, const TreeShape& shape, std::size_t n_threads,
                    const std::function<void(std::size_t, std::size_t)>& job);

// The splits alone, packed small and apart from the training statistics.
class Predictor {
public:
    // Takes the leaves of the rows from `first_row` on. Threads call it at once, for different
    // rows.
    using Sink = std::function<void(std::size_t first_row, std::span<const Index> leaves)>;

    explicit Predictor(const Tree& tree);  // which must outlive this

    // With `halts`, a row's walk ends at the first split that cannot place it.
    Predictor(const Tree& tree, Slots slots, bool halts);

    // Where each of the block's rows ends.
    void walk_block(const RowBlock& block, std::span<Index> leaves) const;

    void apply(const Table& table, std::size_t n_threads, const Sink& sink) const;

    [[nodiscard]] std::vector<Index> apply(const Table& table, std::size_t n_threads) const;

private:
    // A link is the index of a step, or a leaf's id with the top bit set.
    static constexpr Index leaf_bit = Index{1} << 31;

    struct Step {
        double threshold;  // NaN unless the first test is a threshold with two branches
        Index feature;
        Index slot;  // of the feature among those tested
        std::array<Index, 2> links;
        Index missing_link;  // if the threshold does not decide: a link, or 0 to ask the tree
        Index node;
    };

    void walk_matrix(const Matrix& matrix, std::size_t first, std::span<Index> leaves) const;

    template <class Read>
    void walk(std::span<Index> leaves, const Read& read) const;
    template <class Read>
    [[nodiscard]] Index slow_link(const Step& step, Index row, const Read& read) const;

    const Tree* tree_;
    std::vector<Step> steps_;
    std::vector<Index> link_of_node_;
    Slots slots_;
    bool halts_;
};

}  // namespace treewright
