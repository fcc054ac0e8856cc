// C5.0's rules: chosen together, for the shortest description of the rules and their vote's errors.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "treewright/deviance.hpp"
#include "treewright/rules/ballots.hpp"
#include "treewright/rules/rules.hpp"
#include "treewright/rules/selection.hpp"
#include "treewright/rules/writer.hpp"

namespace treewright {
namespace rules {
namespace {

constexpr double votes_per_unit = 1000;

// Laplace's estimate of the rule's accuracy, in thousandths.
Vote vote_of(const Rule& rule) {
    const double confidence = (rule.weight - rule.errors + 1) / (rule.weight + 2);
    return {rule.label, std::max(static_cast<int>(std::lround(confidence * votes_per_unit)), 1)};
}

class VotingTheory {
public:
    VotingTheory(const Candidates& candidates, std::span<const double> costs)
        : candidates_(&candidates),
          cases_(&candidates.cases()),
          costs_(costs),
          ballots_(cases_->size(), cases_->n_classes(), costs),
          winners_(cases_->size(), nobody),
          default_label_(nobody) {
        const std::vector<double> weights = cases_->class_weights();
        total_ = std::accumulate(weights.begin(), weights.end(), 0.0);
        n_others_ = std::max(static_cast<double>(std::ranges::count_if(
                                 weights, [](double weight) { return weight > 0; })) -
                                 1,
                             1.0);
        default_label_ = cheapest_class(weights, costs);
        double mistake = 0;
        for (Index truth = 0; truth < weights.size() && !costs.empty(); ++truth) {
            for (Index label = 0; label < weights.size(); ++label) {
                mistake += weights[truth] > 0 && weights[label] > 0
                               ? weights[truth] * cost(truth, label)
                               : 0;
            }
        }
        mean_cost_ = mistake > 0 ? mistake / (total_ * n_others_) : 1;
    }

    [[nodiscard]] double corrected(Index id, const Cover& cover) const {
        return errors_saved(vote_of((*candidates_)[id]), cover);
    }

    [[nodiscard]] double saving(Index id, const Cover& cover, bool is_chosen) const {
        const double bits = candidates_->bits(id) / 4;
        return (error_bits_ * errors_saved(toggling(id, is_chosen), cover)) +
               (is_chosen ? bits : -bits);
    }

    void change(Index rule, const Cover& cover, bool is_chosen) {
        const Vote vote = toggling(rule, is_chosen);
        for_each_case(cover, [&](std::size_t id) {
            winners_[id] = ballots_.winner(id, vote, nobody);
            ballots_.add(id, vote);
        });
    }

    // Chooses the default class again, and prices an error by how rare errors now are.
    void settle() {
        CaseSet uncovered(cases_->all().size());
        for (std::size_t id = 0; id < winners_.size(); ++id) {
            uncovered[id / word_bits] |= Word{winners_[id] == nobody} << (id % word_bits);
        }
        default_label_ = cheapest_class(leftover_shares(*cases_, uncovered), costs_);
        double errors = 0;
        for (std::size_t id = 0; id < winners_.size(); ++id) {
            errors += decided(winners_[id]) == cases_->label(id) ? 0 : cases_->weight(id);
        }
        const double odds = (total_ - errors + 1) / (errors + 1);
        error_bits_ = log_ratio(std::max(odds * n_others_, 2.0), 1) / std::numbers::ln2;
    }

private:
    static constexpr Index nobody = ~Index{0};

    [[nodiscard]] Vote toggling(Index id, bool is_chosen) const {
        const Vote vote = vote_of((*candidates_)[id]);
        return {vote.label, is_chosen ? -vote.amount : vote.amount};
    }
    [[nodiscard]] Index decided(Index winner) const {
        return winner == nobody ? default_label_ : winner;
    }
    [[nodiscard]] double cost(Index truth, Index label) const {
        return costs_.empty() ? static_cast<double>(truth != label)
                              : costs_[(std::size_t{truth} * cases_->n_classes()) + label];
    }

    [[nodiscard]] double errors_saved(Vote vote, const Cover& cover) const {
        double saved = 0;
        for_each_case(cover, [&](std::size_t id) {
            if (costs_.empty() && (winners_[id] == vote.label) == (vote.amount > 0)) {
                return;  // more votes for the winner, or fewer for a loser
            }
            const Index truth = cases_->label(id);
            saved += cases_->weight(id) * (cost(truth, decided(winners_[id])) -
                                           cost(truth, ballots_.winner(id, vote, default_label_)));
        });
        return saved / mean_cost_;
    }

    const Candidates* candidates_;
    const Cases* cases_;
    std::span<const double> costs_;
    Ballots ballots_;
    std::vector<Index> winners_;
    Index default_label_;
    double total_;
    double n_others_;
    double mean_cost_;
    double error_bits_ = 1;
};

std::vector<double> only(Index label, double amount, Index n_classes) {
    std::vector<double> votes(n_classes);
    votes[label] = amount;
    return votes;
}

}  // namespace
}  // namespace rules

RuleSet voting_rules(const Tree& tree, const Table& table, const Targets& targets,
                     const RuleOptions& options, Team team) {
    using namespace rules;
    const Candidates candidates(tree, table, targets, options, team);
    const Index n_classes = candidates.cases().n_classes();
    std::vector<Index> ids(candidates.size());
    std::iota(ids.begin(), ids.end(), 0);
    VotingTheory theory(candidates, options.costs);
    ids = select(candidates, ids, theory, team);
    std::ranges::stable_sort(ids, {}, [&](Index id) {
        return std::pair(candidates[id].label, -vote_of(candidates[id]).amount);
    });

    Writer writer(candidates);
    candidates.for_each_cover(ids, team, [&](Index id, const Cover& cover) {
        const Vote vote = vote_of(candidates[id]);
        writer.add(id, cover, only(vote.label, vote.amount / votes_per_unit, n_classes));
    });
    std::vector<double> votes = writer.default_shares();
    if (!options.costs.empty()) {  // the cheapest class need not have the greatest share
        votes = only(cheapest_class(votes, options.costs), 1, n_classes);
    }
    return std::move(writer).finish(tree.shape(), votes, false);
}

}  // namespace treewright
