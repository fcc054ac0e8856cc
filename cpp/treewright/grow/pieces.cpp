#include "treewright/grow/pieces.hpp"

#include <algorithm>

#include "treewright/buffer.hpp"
#include "treewright/watch.hpp"

namespace treewright {

Piece::Sizes Piece::sizes() const {
    return {arrays_->nodes.size(), arrays_->tests.size(), arrays_->levels.size(),
            arrays_->values.size()};
}

void Piece::open(TreeArrays& arrays) {
    arrays_ = &arrays;
    begin_ = sizes();
}

void Piece::close() { end_ = sizes(); }

// Room that goes unused costs nothing, and moving to more costs page faults.
Pieces::Pieces(std::size_t n_threads, std::size_t expected_leaves) : by_thread(n_threads) {
    constexpr std::size_t most = std::size_t{1} << 20;
    const std::size_t n_leaves =
        std::min({most, expected_leaves, 3 * expected_leaves / (2 * n_threads)});
    // But each array's last huge page would be mostly waste.
    const auto reserve = [&](auto& items, std::size_t size) {
        constexpr std::size_t large = std::size_t{8} << 20;
        size * sizeof(items[0]) >= large ? reserve_huge(items, size) : items.reserve(size);
    };
    for (TreeArrays& arrays : by_thread) {
        reserve(arrays.nodes, 2 * n_leaves);
        reserve(arrays.tests, n_leaves);
        reserve(arrays.values, 2 * n_leaves);
        reserve(arrays.value_columns, 2 * n_leaves);
    }
}

TreeArrays Pieces::join(Team team) {
    constexpr std::size_t stretch = std::size_t{1} << 16;
    TreeArrays whole;
    const auto concatenate = [&]<class T>(std::vector<T> TreeArrays::* array, std::size_t which) {
        std::size_t size = 0;
        for (const TreeArrays& arrays : by_thread) {
            size += (arrays.*array).size();
        }
        std::vector<T>& joined = whole.*array;
        reserve_huge(joined, size);
        for (const Piece& piece : in_preorder) {
            T* items = (piece.arrays_->*array).data();
            for (std::size_t at = piece.begin_[which]; at < piece.end_[which]; at += stretch) {
                const std::size_t end = std::min(at + stretch, piece.end_[which]);
                checkpoint(end - at);
                map_pages(joined.data() + joined.size(), (end - at) * sizeof(T));
                joined.insert(joined.end(), items + at, items + end);
                if (size > 2 * stretch) {  // the next fit can use a small tree's pages again
                    unmap_pages(items + at, (end - at) * sizeof(T));
                }
            }
        }
    };
    team.each_of([&] { concatenate(&TreeArrays::nodes, 0); },
                 [&] { concatenate(&TreeArrays::tests, 1); },
                 [&] { concatenate(&TreeArrays::values, 3); },
                 [&] { concatenate(&TreeArrays::value_columns, 3); },
                 [&] { concatenate(&TreeArrays::levels, 2); });
    team.for_each(by_thread.size(),
                  [&](std::size_t thread, std::size_t) { by_thread[thread] = {}; });
    return whole;
}

}  // namespace treewright
