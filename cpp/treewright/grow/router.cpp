#include "treewright/grow/router.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "treewright/split/summariser.hpp"

namespace treewright {
namespace {

// The positions of one range of a node, and where its first row for each child goes.
struct Stretch {
    Index begin;
    Index end;
    Index n_left;  // in the whole node
    Index next_right;
};

// Works out each row's move, and moves its origin and any one target.
template <class Target, bool has_target>
[[gnu::noinline]] void move_origins(Stretch stretch, const std::uint8_t* branches, Index* moves,
                                    const Index* origins, Index* new_origins, const Target* targets,
                                    Target* new_targets) {
    const Index to_move = ~Moves::position_mask - stretch.n_left;
    const Index n_left = stretch.n_left;
    Index n_right = stretch.next_right;
    for (std::size_t i = stretch.begin, end = stretch.end; i < end; ++i) {
        const Index goes_right = branches[i];
        const Index if_right = 0 - goes_right;
        const Index left = static_cast<Index>(i) - n_right;
        const Index place = left + ((n_left + n_right - left) & if_right);
        moves[i] = place + (to_move & if_right);
        new_origins[place] = origins[i];
        if constexpr (has_target) {
            new_targets[place] = targets[i];
        }
        n_right += goes_right;
    }
}

// Moves `width` elements for each position.
template <class T>
void follow_moves(Stretch stretch, const Index* moves, const T* from, T* to, std::size_t width) {
    for (std::size_t i = stretch.begin; i < stretch.end; ++i) {
        const std::size_t place = (moves[i] & Moves::position_mask) +
                                  ((moves[i] >> Moves::branch_shift) * stretch.n_left);
        if (width == 1) {
            to[place] = from[i];
        } else {
            std::copy_n(from + (i * width), width, to + (place * width));
        }
    }
}

Index count_rights(const std::uint8_t* branches, std::size_t begin, std::size_t end) {
    static_assert(rows_per_range <= std::numeric_limits<std::uint16_t>::max());
    std::uint16_t count = 0;
    for (std::size_t i = begin; i < end; ++i) {
        count += branches[i];
    }
    return count;
}

}  // namespace

void Router::apply_split(const OpenNode& node, const Features& features, std::uint8_t if_missing,
                         const Crew& crew) {
    std::uint8_t* all_branches = branches_.hold(node.rows.size);
    if (node.split.low && if_missing != undecided &&
        features.route_by_rank(node, *node.split.low, if_missing, all_branches, crew.team)) {
        return;
    }
    const Test& test = node.split.tests[0];
    for (const LevelRoute& route : node.split.levels) {
        branch_of_level_.resize(std::max<std::size_t>(branch_of_level_.size(), route.level + 1));
        branch_of_level_[route.level] = static_cast<std::uint8_t>(route.branch);
    }
    crew.team.for_ranges(
        node.rows.size, rows_per_range,
        [&](std::size_t begin, std::size_t end, std::size_t worker) {
            const std::size_t size = end - begin;
            double* values = crew.hands[worker].values.hold(size);
            std::uint8_t* branches = all_branches + begin;
            features.gather(test.feature, node.rows.origins().subspan(begin, size), values);
            if (test.kind == TestKind::levels) {  // the split lists every level in the node
                std::transform(values, values + size, branches, [&](double level) {
                    return std::isnan(level) ? if_missing
                                             : branch_of_level_[static_cast<Index>(level)];
                });
            } else {
                std::transform(
                    values, values + size, branches,
                    [if_missing, threshold = test.threshold](double value) {
                        return static_cast<std::uint8_t>((value > threshold ? 1 : 0) +
                                                         (std::isnan(value) ? if_missing : 0));
                    });
            }
        });
}

Sides Router::sides(const OpenNode& node) const {
    std::array<double, 3> weight{};
    std::size_t n_decided = 0;
    for (Index position = 0; position < node.rows.size; ++position) {
        weight[branches_.data()[position]] += node.rows.weight_at(position);
        n_decided += branches_.data()[position] != undecided ? 1 : 0;
    }
    return {
        &node.rows, branches_.data(), {weight[0], weight[1]}, n_decided, node.split.missing_branch};
}

void Router::apply_surrogates(const OpenNode& node) {
    for (Index position = 0; position < node.rows.size; ++position) {
        std::uint8_t& branch = branches_.data()[position];
        if (branch == undecided) {
            const auto value_of = [&](Index feature) {
                return value_at(*problem_, node, feature, position);
            };
            branch = static_cast<std::uint8_t>(
                first_branch(node.split.tests, node.split.levels, value_of)
                    .value_or(node.split.missing_branch));
        }
    }
}

Moves Router::move_rows(const OpenNode& parent, OpenNode& left, OpenNode& right, Team team) {
    const Rows& from = parent.rows;
    const Rows& to = parent.spare;
    const std::uint8_t* branches = branches_.data();
    const std::size_t n_ranges = Team::n_ranges(from.size, rows_per_range);
    Index* rights_before = rights_before_.hold(n_ranges + 1);
    rights_before[0] = 0;
    team.for_ranges(
        from.size, rows_per_range, [&](std::size_t begin, std::size_t end, std::size_t) {
            rights_before[(begin / rows_per_range) + 1] = count_rights(branches, begin, end);
        });
    std::partial_sum(rights_before, rights_before + n_ranges + 1, rights_before);
    const Index n_left = from.size - rights_before[n_ranges];
    const std::size_t n_outputs = problem_->objective().n_outputs;

    Index* moves = moves_.hold(from.size);
    team.for_ranges(
        from.size, rows_per_range, [&](std::size_t begin, std::size_t end, std::size_t) {
            const Stretch stretch{static_cast<Index>(begin), static_cast<Index>(end), n_left,
                                  rights_before[begin / rows_per_range]};
            const auto move = [&]<class Target>(const Target* targets, Target* new_targets) {
                (n_outputs == 1 ? move_origins<Target, true>
                                : move_origins<Target, false>)(stretch, branches, moves,
                                                               from.origin, to.origin, targets,
                                                               new_targets);
                if (n_outputs > 1) {
                    follow_moves(stretch, moves, targets, new_targets, n_outputs);
                }
            };
            from.value != nullptr ? move(from.value, to.value) : move(from.label, to.label);
            if (from.weight != nullptr) {
                follow_moves(stretch, moves, from.weight, to.weight, 1);
            }
        });
    left.rows = to.slice(0, n_left, n_outputs);
    left.spare = from.slice(0, n_left, n_outputs);
    right.rows = to.slice(n_left, from.size, n_outputs);
    right.spare = from.slice(n_left, from.size, n_outputs);
    return {moves};
}

}  // namespace treewright
