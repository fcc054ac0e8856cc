#include "treewright/grow/lists.hpp"

#include <algorithm>

#include "treewright/watch.hpp"

namespace treewright {
namespace {

// How many of the lists to give to one thread each. The whole team takes the others in turn.
std::size_t n_taken_whole(const Problem& problem, const OpenNode& node, Team team) {
    return problem.table().sparse() != nullptr || team.size() == 1
               ? node.lists.size()
               : team.n_taken_whole(node.lists.size(), node.rows.size,
                                    problem.options().tuning.cells_per_thread);
}

// Each thread adds up a segment, and then scans it, starting from the sums of the others.
void search_together(Index feature, const Ordered& rows, const Crew& crew) {
    const std::size_t n_segments = crew.team.size();
    const std::size_t n_lanes = crew.hands[0].scanner.node().n_lanes();
    const auto edge = [&](std::size_t segment) {
        return static_cast<Index>(rows.n_present * segment / n_segments);
    };
    // Passes that meet in the middle need no sums of the two segments there.
    const std::size_t middle = n_segments / 2;
    std::optional<Index> pivot;
    if (!rows.has_zeros && rows.n_present > 0 &&
        crew.hands[0].scanner.node().rows.weight == nullptr) {
        pivot = edge(middle);
    }
    // Row s + 1 of each starts as segment s, and ends as the sum of those up to it, or from it on.
    std::vector<double> rising((n_segments + 2) * n_lanes);
    crew.team.for_each(n_segments, [&](std::size_t segment, std::size_t worker) {
        if (pivot && (segment == middle || segment + 1 == middle)) {
            return;
        }
        crew.hands[worker].scanner.add_up(
            rows.present().subspan(edge(segment), edge(segment + 1) - edge(segment)),
            &rising[(segment + 1) * n_lanes]);
    });
    std::vector<double> falling = rising;
    for (std::size_t i = n_lanes; i < rising.size(); ++i) {
        rising[i] += rising[i - n_lanes];
        falling[falling.size() - 1 - i] += falling[falling.size() - 1 - i + n_lanes];
    }
    crew.team.for_each(n_segments, [&](std::size_t segment, std::size_t worker) {
        Hand& hand = crew.hands[worker];
        hand.scanner.scan_rows(hand.ranked_trial(feature), rows,
                               {edge(segment), edge(segment + 1), &rising[segment * n_lanes],
                                &falling[(segment + 2) * n_lanes], pivot});
    });
}

}  // namespace

void search_lists(const Problem& problem, const OpenNode& node, const Crew& crew) {
    const std::span lists(node.lists);
    const bool are_short =
        node.rows.size <= Scanner::short_list && crew.hands[0].scanner.sweeps_from_one_end();
    const std::size_t n_whole = crew.hands[0].scanner.takes_segments()
                                    ? n_taken_whole(problem, node, crew.team)
                                    : lists.size();
    crew.team.for_shares(n_whole, [&](std::size_t begin, std::size_t end, std::size_t worker) {
        Hand& hand = crew.hands[worker];
        List* short_lists = hand.short_lists.hold(end - begin);
        std::size_t n_short = 0;
        for (const List& list : lists.subspan(begin, end - begin)) {
            if (are_short && list.size == node.rows.size &&
                problem.is_plain(list.feature, list.span())) {
                short_lists[n_short++] = list;
            } else {
                hand.search_rows(problem, hand.ranked_trial(list.feature),
                                 ordered(problem, node, list));
            }
        }
        if (n_short > 0) {
            hand.scanner.scan_short_lists(hand.contest, {short_lists, n_short},
                                          problem.encoding().rankings.data());
        }
    });
    for (const List& list : lists.subspan(n_whole)) {
        Hand& hand = crew.hands[0];
        // A scan may insert the zeros of weighted rows, which would shift the segments.
        if (problem.is_category(list.feature) ||
            (problem.objective().weighted && list.size < node.rows.size)) {
            hand.search_rows(problem, hand.ranked_trial(list.feature),
                             ordered(problem, node, list));
        } else {
            search_together(list.feature, ordered(problem, node, list), crew);
        }
    }
}

void divide_lists(const Problem& problem, const OpenNode& parent, const Partitioner& partition,
                  OpenNode& left, OpenNode& right, const Crew& crew) {
    const std::size_t n_lists = parent.lists.size();
    const auto give = [&](std::size_t k, Index n_left) {
        const auto give_one = [&](OpenNode& child, List list) {
            if (child.splittable) {
                list.size = is_constant(list.span(), child.rows.size) ? 0 : list.size;
                child.lists[k] = list;
            }
        };
        const List& list = parent.lists[k];
        give_one(left, {list.entries, n_left, list.feature});
        give_one(right, {list.entries + n_left, list.size - n_left, list.feature});
    };
    for (OpenNode* child : {&left, &right}) {
        if (child->splittable) {
            child->lists.resize(n_lists);
            child->list_storage = parent.list_storage;
        }
    }
    const std::size_t n_whole = n_taken_whole(problem, parent, crew.team);
    crew.team.for_shares(n_whole, [&](std::size_t begin, std::size_t end, std::size_t worker) {
        Entry* right_part = crew.hands[worker].entries.hold(right.rows.size + std::size_t{1});
        for (std::size_t k = begin; k < end; ++k) {
            const List list = parent.lists[k];
            checkpoint(list.size);
            const Index n_left = partition(list.span(), list.entries, right_part);
            if (right.splittable) {
                std::copy_n(right_part, list.size - n_left, list.entries + n_left);
            }
            give(k, n_left);
        }
    });
    for (std::size_t k = n_whole; k < n_lists; ++k) {
        give(k, partition.together(parent.lists[k].span(), crew.hands[0].entries, crew.team));
    }
    for (OpenNode* child : {&left, &right}) {
        child->lists.resize(keep_if(child->lists, child->lists.data(),
                                    [](const List& list) { return list.size > 0; }));
    }
}

}  // namespace treewright
