#include "treewright/grow/partition.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace treewright {
namespace {

using Packed = Partitioner::Packed;

constexpr Index n_packed = 32;
constexpr Index cached_moves = Index{1} << 17;

Index move_of(Moves moves, Index position) { return moves.of_position[position]; }

Index move_of(const Packed* moves, Index position) {
    const Packed packed = moves[position / n_packed];
    const std::uint32_t up_to = packed.goes_right << (~position % n_packed);  // its own bit on top
    const Index n_right = packed.n_right_before + static_cast<Index>(std::popcount(up_to));
    const Index if_right = 0 - (up_to >> Moves::branch_shift);
    const Index left = position - n_right;
    return left + ((n_right + Moves::position_mask - left) & if_right);
}

void pack(Moves moves, Index begin, Index end, Packed* out) {
    for (Index first = begin; first < end; first += n_packed) {
        const std::span run(moves.of_position + first, std::min(n_packed, end - first));
        const Index place = run[0] & Moves::position_mask;
        Packed packed{0, run[0] == place ? first - place : place};
        for (Index i = 0; i < run.size(); ++i) {
            packed.goes_right |= (run[i] >> Moves::branch_shift) << i;
        }
        out[first / n_packed] = packed;
    }
}

// Stable, and free of branches: each entry is written to both sides, and one of them keeps it.
template <class Lookup>
Index partition(std::span<const Entry> entries, Lookup moves, Entry* left, Entry* right) {
    const Entry* first_left = left;
    // All of a batch is read before any of it is written, so that the reads overlap.
    const auto place = [&]<std::size_t size>(std::span<const Entry, size> batch) {
        std::array<Entry, size> moved{};
        std::array<std::size_t, size> goes_right{};
        for (std::size_t i = 0; i < size; ++i) {
            const Index move = move_of(moves, item_of(batch[i]));
            moved[i] = make_entry(rank_of(batch[i]), move & Moves::position_mask);
            goes_right[i] = move >> Moves::branch_shift;
        }
        for (std::size_t i = 0; i < size; ++i) {
            *left = *right = moved[i];
            left += 1 - goes_right[i];
            right += goes_right[i];
        }
    };
    for (; entries.size() >= 4; entries = entries.subspan(4)) {
        place(entries.first<4>());
    }
    for (; !entries.empty(); entries = entries.subspan(1)) {
        place(entries.first<1>());
    }
    return static_cast<Index>(left - first_left);
}

}  // namespace

Partitioner::Partitioner(Moves moves, Index n_rows, Isa isa, Team team) : moves_(moves), isa_(isa) {
    if (n_rows > cached_moves) {
        Packed* packed = packed_.hold(Team::n_ranges(n_rows, n_packed));
        team.for_ranges(n_rows, rows_per_range,
                        [&](std::size_t begin, std::size_t end, std::size_t) {
                            build_for<pack>(isa)(moves, static_cast<Index>(begin),
                                                 static_cast<Index>(end), packed);
                        });
    }
}

Index Partitioner::operator()(std::span<const Entry> entries, Entry* left, Entry* right) const {
    if (packed_.data() != nullptr) {
        return build_for<partition<const Packed*>>(isa_)(entries, packed_.data(), left, right);
    }
    return partition(entries, moves_, left, right);
}

// Each range is partitioned into `memory`, and then copied back.
Index Partitioner::together(std::span<Entry> entries, Buffer<Entry>& memory, Team team) const {
    constexpr std::size_t length = 4 * rows_per_range;
    const std::size_t n_ranges = Team::n_ranges(entries.size(), length);
    Entry* lefts = memory.hold(2 * entries.size());
    Entry* rights = lefts + entries.size();
    std::vector<Index> lefts_before(n_ranges + 1);
    team.for_ranges(entries.size(), length, [&](std::size_t begin, std::size_t end, std::size_t) {
        lefts_before[(begin / length) + 1] =
            (*this)(entries.subspan(begin, end - begin), lefts + begin, rights + begin);
    });
    std::partial_sum(lefts_before.begin(), lefts_before.end(), lefts_before.begin());
    team.for_ranges(entries.size(), length, [&](std::size_t begin, std::size_t end, std::size_t) {
        const std::size_t before = lefts_before[begin / length];
        const std::size_t n_left = lefts_before[(begin / length) + 1] - before;
        std::copy_n(lefts + begin, n_left, entries.data() + before);
        std::copy_n(rights + begin, end - begin - n_left,
                    entries.data() + lefts_before.back() + (begin - before));
    });
    return lefts_before.back();
}

}  // namespace treewright
