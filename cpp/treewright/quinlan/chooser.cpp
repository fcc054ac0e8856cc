#include "treewright/quinlan/chooser.hpp"

#include <algorithm>
#include <array>
#include <numbers>
#include <numeric>

#include "treewright/grow/tally.hpp"
#include "treewright/quinlan/thresholds.hpp"
#include "treewright/split/threshold.hpp"
#include "treewright/ties.hpp"
#include "treewright/watch.hpp"

namespace treewright::quinlan {

Chooser::Hand::Hand(const Task& task, Index max_unweighted)
    : unweighted(entropy_objective(task.n_classes(), false)),
      weighted(entropy_objective(task.n_classes(), true)),
      cuts(task),
      levels(task) {
    unweighted.isa = weighted.isa = task.options->tuning.isa;
    unweighted.count_log_count = count_log_counts(max_unweighted);
}

Chooser::Chooser(const Task& task, std::size_t n_threads, Index max_unweighted)
    : task_(&task),
      unweighted_summariser_(hands_.emplace_back(task, max_unweighted).unweighted),
      weighted_summariser_(hands_[0].weighted) {
    while (hands_.size() < n_threads) {
        hands_.emplace_back(task, max_unweighted);
    }
    all_classes_.classes.resize(task.n_classes());
    std::iota(all_classes_.classes.begin(), all_classes_.classes.end(), 0);
    std::size_t n_offers = 0;
    for (const Tile& tile : task.encoding.tiles) {
        first_offer_.push_back(n_offers);
        n_offers += tile.features.size();
    }
    offers_.resize(n_offers + task.encoding.lists.size());
}

void Chooser::measure(Cases& cases, Team team) {
    const bool is_weighted = !cases.weights.empty();
    node_.rows = {.size = cases.size(),
                  .origin = cases.rows.data(),
                  .weight = is_weighted ? cases.weights.data() : nullptr,
                  .label = labels_.hold(cases.size())};
    std::ranges::transform(cases.rows, node_.rows.label,
                           [labels = task_->targets->labels](Index row) { return labels[row]; });
    (is_weighted ? weighted_summariser_ : unweighted_summariser_)
        .summarise(node_.rows, all_classes_, team, node_.summary);
    view_ = {.rows = node_.rows, .summary = &node_.summary, .bounds = {}};
    for (std::size_t worker = 0; worker < team.size(); ++worker) {
        Hand& hand = hands_[worker];
        hand.cuts.start(view_, is_weighted ? hand.weighted : hand.unweighted);
    }
    view_.objective = is_weighted ? &hands_[0].weighted : &hands_[0].unweighted;
}

void Chooser::choose(Cases& cases, std::span<const List> lists, Team team, Draft& draft) {
    measure(cases, team);
    const Summary& summary = node_.summary;
    draft.counts = {summary.classes, summary.totals.sums};
    draft.n_rows = cases.size();
    if (summary.n_columns() < 2 ||
        clearly_exceeds(2 * task_->options->min_cases, summary.totals.weight)) {
        return;
    }

    const auto offers = std::span(offers_).first(task_->n_coded + lists.size());
    const bool is_worth_counting = static_cast<double>(task_->n_bins * view_.n_lanes()) <=
                                   task_->options->tuning.histogram_budget *
                                       static_cast<double>(task_->n_coded * cases.size());
    team.for_each(first_offer_.size(), [&](std::size_t tile, std::size_t worker) {
        (this->*(is_worth_counting ? &Chooser::search_bins : &Chooser::search_codes))(
            task_->encoding.tiles[tile], hands_[worker], &offers[first_offer_[tile]]);
    });
    team.for_shares(lists.size(), [&](std::size_t begin, std::size_t end, std::size_t worker) {
        for (std::size_t k = begin; k < end; ++k) {
            search_list(lists[k], hands_[worker], offers[task_->n_coded + k]);
        }
    });

    open_offers_.clear();
    for (const Offer& offer : offers) {
        if (offer.n_branches > 0) {
            open_offers_.push_back(&offer);
        }
    }
    std::ranges::sort(open_offers_, {}, &Offer::feature);
    if (const Offer* best = best_offer()) {
        draft.fork = fork_of(*best);
    }
}

void Chooser::search_bins(const Tile& tile, Hand& hand, Offer* offers) const {
    const std::size_t n_lanes = view_.n_lanes();
    double* bins = hand.bins.hold(tile.n_bins() * n_lanes);
    count_tile(*view_.objective, tile, node_.rows, node_.summary, bins);
    for (const CodedFeature& coded : tile.features) {
        Offer& offer = *offers++;
        offer.feature = coded.feature;
        offer.values = tile.values.data();
        search({occupied_bins(coded, bins, n_lanes, hand.entries), false,
                task_->encoding.rankings[coded.feature]},
               bins, hand, offer);
    }
}

// In a small node, sorting the codes is quicker than clearing a bin for each code and class.
void Chooser::search_codes(const Tile& tile, Hand& hand, Offer* offers) const {
    const Index n_rows = node_.rows.size;
    Entry* entries = hand.entries.hold(tile.features.size() * n_rows);
    std::array<List, Tile::max_features> lists{};
    for (std::size_t k = 0; k < tile.features.size(); ++k) {
        lists[k] = {entries + (k * n_rows), n_rows, tile.features[k].feature};
    }
    list_tile(tile, node_.rows, lists.data(), hand.memory);
    for (std::size_t k = 0; k < tile.features.size(); ++k) {
        search_list(lists[k], hand, offers[k]);
    }
}

void Chooser::search_list(const List& list, Hand& hand, Offer& offer) const {
    offer.feature = list.feature;
    offer.values = nullptr;
    search({list.span(), list.size < node_.rows.size, task_->encoding.rankings[list.feature]},
           nullptr, hand, offer);
}

void Chooser::search(const Ordered& order, const double* bins, Hand& hand, Offer& offer) const {
    checkpoint(order.n_present);
    offer.n_branches = 0;
    offer.gap = 0;
    if (!order.has_zeros && is_constant(order.present(), order.n_present)) {
        return;
    }
    if (task_->is_category[offer.feature] != 0) {
        hand.levels.search(view_, order, bins, offer);
    } else {
        hand.cuts.search(order, bins, offer);
    }
}

// A split that sends nearly all cases one way has a high ratio for little gain. So C4.5 asks for
// the average gain, to within a thousandth of a bit for each case.
double Chooser::least_gain() const {
    std::array<double, 2> sums{};
    std::array<double, 2> counts{};
    for (const Offer* offer : open_offers_) {
        const std::size_t kind = task_->has_many_levels[offer->feature] != 0 ? 1 : 0;
        sums[kind] += offer->gain;
        counts[kind] += 1;
    }
    const std::size_t kind = counts[0] > 0 ? 0 : 1;
    const double slack = 1e-3 * std::numbers::ln2 * node_.summary.totals.weight;
    return std::max((sums[kind] / counts[kind]) - slack,
                    node_.summary.tolerance() + task_->gain_floor);
}

const Offer* Chooser::best_offer() const {
    if (open_offers_.empty()) {
        return nullptr;
    }
    const bool by_gain = task_->options->method == Method::id3;
    const double tolerance = node_.summary.tolerance();
    const double least = by_gain ? std::numeric_limits<double>::lowest() : least_gain();
    const Offer* best = nullptr;
    for (const Offer* offer : open_offers_) {
        if (offer->gain <= least) {
            continue;
        }
        if (best != nullptr) {
            const double to_equal =
                best->gain * (by_gain ? 1 : offer->information / best->information);
            if (offer->gain <= to_equal + (offer->gap > best->gap ? -tolerance : tolerance)) {
                continue;
            }
        }
        best = offer;
    }
    return best;
}

Fork Chooser::fork_of(const Offer& offer) const {
    const auto value = [&](Index item) {
        if (offer.values != nullptr) {
            return offer.values[item];
        }
        return item == zero_item ? 0 : task_->table->at(node_.rows.origin[item], offer.feature);
    };
    Fork fork{plain_test(offer.feature, TestKind::levels), offer.routes, offer.n_branches};
    if (offer.routes.empty()) {
        fork.test = numeric_test(offer.feature, {value(offer.low), value(offer.high)});
        fork.test.threshold = dividing_point(fork.test.low, fork.test.high);
    }
    for (LevelRoute& route : fork.levels) {
        route.level = static_cast<Index>(value(route.level));
    }
    return fork;
}

}  // namespace treewright::quinlan
