// Chooses a node's split from the best that each feature offers.
#pragma once

#include <deque>
#include <vector>

#include "treewright/grow/open_node.hpp"
#include "treewright/quinlan/cut_splits.hpp"
#include "treewright/quinlan/draft.hpp"
#include "treewright/quinlan/level_splits.hpp"
#include "treewright/split/summariser.hpp"

namespace treewright::quinlan {

class Chooser {
public:
    // `max_unweighted` is the most rows that a node without weights may have.
    Chooser(const Task& task, std::size_t n_threads, Index max_unweighted);

    // Writes the node's counts, and its fork if it should split. `lists` are of the features that
    // have no codes.
    void choose(Cases& cases, std::span<const List> lists, Team team, Draft& draft);

private:
    // One thread's tools, on cache lines of their own.
    struct alignas(128) Hand {
        Hand(const Task& task, Index max_unweighted);

        Objective unweighted;
        Objective weighted;
        CutSplits cuts;
        LevelSplits levels;
        Buffer<double> bins;
        Buffer<Entry> entries;
        Buffer<Entry> memory;
    };

    void measure(Cases& cases, Team team);
    void search_bins(const Tile& tile, Hand& hand, Offer* offers) const;
    void search_codes(const Tile& tile, Hand& hand, Offer* offers) const;
    void search_list(const List& list, Hand& hand, Offer& offer) const;
    void search(const Ordered& order, const double* bins, Hand& hand, Offer& offer) const;
    [[nodiscard]] double least_gain() const;
    [[nodiscard]] const Offer* best_offer() const;
    [[nodiscard]] Fork fork_of(const Offer& offer) const;

    const Task* task_;
    std::deque<Hand> hands_;
    Summariser unweighted_summariser_;
    Summariser weighted_summariser_;
    Summary all_classes_;
    OpenNode node_;
    NodeView view_;
    Buffer<Index> labels_;
    std::vector<std::size_t> first_offer_;  // of each tile
    std::vector<Offer> offers_;
    std::vector<const Offer*> open_offers_;  // by feature
};

}  // namespace treewright::quinlan
