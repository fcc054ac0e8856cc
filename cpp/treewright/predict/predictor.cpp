#include "treewright/predict/predictor.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "treewright/require.hpp"

namespace treewright {
namespace {

constexpr std::size_t block_rows = RowBlock::max_rows;
constexpr std::size_t rows_per_thread = 4096;

}  // namespace

void share_out_rows(const Table& table, const TreeShape& shape, std::size_t n_threads,
                    const std::function<void(std::size_t, std::size_t)>& job) {
    const Sparse* sparse = table.sparse();
    require(table.n_features() == shape.n_features && (sparse == nullptr || !sparse->by_column),
            "X must have the tree's features, and compressed rows if it is sparse.");
    with_team(std::min(n_threads, table.n_rows() / rows_per_thread), [&](Team team) {
        team.for_shares(table.n_rows(), [&](std::size_t begin, std::size_t end,
                                            std::size_t /*worker*/) { job(begin, end); });
    });
}

Predictor::Predictor(const Tree& tree)
    : Predictor(tree, {tree.tested_features(), tree.shape().n_features}, false) {}

Predictor::Predictor(const Tree& tree, Slots slots, bool halts)
    : tree_(&tree), link_of_node_(tree.size()), slots_(std::move(slots)), halts_(halts) {
    require(tree.size() < leaf_bit, "The tree has too many nodes to predict from. Prune it.");
    Index n_steps = 0;
    for (Index id = 0; id < tree.size(); ++id) {
        link_of_node_[id] = tree.is_leaf(id) ? id | leaf_bit : n_steps++;
    }
    steps_.reserve(n_steps);
    for (Index id = 0; id < tree.size(); ++id) {
        if (tree.is_leaf(id)) {
            continue;
        }
        const Node& node = tree.node(id);
        const Test& test = tree.tests(id)[0];
        const bool plain = test.kind == TestKind::at_most && node.n_branches == 2;
        const std::array links{link_of_node_[id + 1], link_of_node_[tree.child(id, 1)]};
        steps_.push_back(
            {.threshold = plain ? test.threshold : std::numeric_limits<double>::quiet_NaN(),
             .feature = test.feature,
             .slot = slots_.of_feature[test.feature],
             .links = links,
             .missing_link = plain && node.n_tests == 1 && !halts ? links[node.missing_branch] : 0,
             .node = id});
    }
}

template <class Read>
Index Predictor::slow_link(const Step& step, Index row, const Read& read) const {
    if (step.missing_link != 0) {
        return step.missing_link;
    }
    const auto branch = tree_->tested_branch(
        step.node, [&](Index feature) { return read(row, feature, slots_.of_feature[feature]); });
    if (!branch && halts_) {
        return step.node | leaf_bit;
    }
    return link_of_node_[tree_->child(step.node,
                                      branch.value_or(tree_->node(step.node).missing_branch))];
}

// Moves every unfinished row of a block down one level in each round. The rows do not wait for each
// other, so their loads overlap, and no branch depends on where a row goes.
template <class Read>
void Predictor::walk(std::span<Index> leaves, const Read& read) const {
    // NOLINTBEGIN(*-member-init): filled as far as they are used
    std::array<Index, block_rows> rows;
    std::array<Index, block_rows> links;
    // NOLINTEND(*-member-init)
    std::size_t n_active = steps_.empty() ? 0 : leaves.size();
    std::iota(rows.begin(), rows.begin() + n_active, 0);
    std::fill_n(links.begin(), n_active, 0);
    std::ranges::fill(leaves, 0);
    const Step* steps = steps_.data();
    while (n_active > 0) {
        std::size_t n_kept = 0;
        for (std::size_t i = 0; i < n_active; ++i) {
            const Index row = rows[i];
            const Step& step = steps[links[i]];
            const double value = read(row, step.feature, step.slot);
            Index link = step.links[value > step.threshold ? 1 : 0];
            if (std::isunordered(value, step.threshold)) [[unlikely]] {
                link = slow_link(step, row, read);
            }
            leaves[row] = link & ~leaf_bit;
            rows[n_kept] = row;
            links[n_kept] = link;
            n_kept += link < leaf_bit ? 1 : 0;
        }
        n_active = n_kept;
    }
}

void Predictor::walk_matrix(const Matrix& matrix, std::size_t first,
                            std::span<Index> leaves) const {
    const auto in_place = [&](auto* origin) {
        walk(leaves, [block = origin + (matrix.row_stride * static_cast<std::ptrdiff_t>(first)),
                      down = matrix.row_stride, across = matrix.column_stride](
                         std::ptrdiff_t row, Index feature, Index /*slot*/) {
            return static_cast<double>(block[(row * down) + (feature * across)]);
        });
    };
    std::visit(in_place, matrix.first);
}

void Predictor::walk_block(const RowBlock& block, std::span<Index> leaves) const {
    walk(leaves, [values = block.column(0), size = block.capacity()](
                     std::size_t row, Index /*feature*/, Index slot) {
        return values[(slot * size) + row];
    });
}

void Predictor::apply(const Table& table, std::size_t n_threads, const Sink& sink) const {
    share_out_rows(table, tree_->shape(), n_threads, [&](std::size_t begin, std::size_t end) {
        const Matrix* matrix = table.matrix();
        std::optional<RowBlock> block;
        const std::size_t step =
            matrix != nullptr ? block_rows : block.emplace(table, slots_).capacity();
        std::array<Index, block_rows> storage{};
        for (std::size_t first = begin; first < end; first += step) {
            const std::span leaves(storage.data(), std::min(step, end - first));
            if (block) {
                block->load(first, leaves.size());
                walk_block(*block, leaves);
            } else {
                walk_matrix(*matrix, first, leaves);
            }
            sink(first, leaves);
        }
    });
}

std::vector<Index> Predictor::apply(const Table& table, std::size_t n_threads) const {
    std::vector<Index> all(table.n_rows());
    apply(table, n_threads, [&](std::size_t first_row, std::span<const Index> leaves) {
        std::ranges::copy(leaves, &all[first_row]);
    });
    return all;
}

}  // namespace treewright
