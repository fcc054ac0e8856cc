#include "treewright/rules/candidates.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <set>

#include "treewright/criterion.hpp"
#include "treewright/deviance.hpp"
#include "treewright/predict/answers.hpp"
#include "treewright/require.hpp"

namespace treewright::rules {
namespace {

double pessimistic_rate(const ErrorLimit& limit, Tally tally) {
    return tally.weight > 0
               ? (tally.errors + limit.extra_errors(tally.weight, tally.errors)) / tally.weight
               : 1;
}

// Drops conditions one at a time, each time the one whose loss leaves the least pessimistic error,
// while that is no worse. Dropping one adds the cases that fail it alone: its near misses.
class Generaliser {
public:
    Generaliser(const Cases& cases, const Sieve& sieve, const ErrorLimit& limit)
        : cases_(&cases), sieve_(&sieve), limit_(&limit) {}

    // Returns the cases that the rule then covers.
    const CaseSet& shorten(Rule& rule) {
        load(rule);
        counted_.assign(cases_->all().size(), 0);
        count_new_cases(rule.label);
        while (terms_.size() > 1) {
            const auto rate_without = [&](const Term& term) {
                return pessimistic_rate(*limit_, covered_ + term.near_misses);
            };
            auto best = terms_.begin();
            double least = rate_without(*best);
            for (auto term = best + 1; term != terms_.end(); ++term) {
                if (const double rate = rate_without(*term); clearly_exceeds(least, rate)) {
                    best = term;
                    least = rate;
                }
            }
            if (clearly_exceeds(least, pessimistic_rate(*limit_, covered_))) {
                break;
            }
            covered_ = covered_ + best->near_misses;
            rule.conditions.erase(rule.conditions.begin() + (best - terms_.begin()));
            terms_.erase(best);
            count_new_cases(rule.label);
        }
        return meet_all_;
    }

private:
    struct Term {
        const Word* met;
        Tally near_misses;
    };

    // Neighbouring leaves share most of their paths, so most of the sets are already there.
    void load(const Rule& rule) {
        terms_.clear();
        covered_ = {};
        for (const Index condition : rule.conditions) {
            if (terms_.size() == sets_.size()) {
                sets_.emplace_back();
            }
            auto& [held, met] = sets_[terms_.size()];
            if (met.empty() || held != condition) {
                held = condition;
                sieve_->find(condition, met);
            }
            terms_.push_back({met.data(), {}});
        }
    }

    // Tallies the cases that fail at most one condition, and did not before.
    void count_new_cases(Index label) {
        meet_all_ = cases_->all();
        meet_most_ = cases_->all();
        Word* all = meet_all_.data();
        Word* most = meet_most_.data();
        const std::size_t n_words = counted_.size();
        for (const Term& term : terms_) {
            const Word* met = term.met;
            for (std::size_t at = 0; at < n_words; ++at) {
                most[at] = (most[at] & met[at]) | all[at];
                all[at] &= met[at];
            }
        }
        for (std::size_t at = 0; at < n_words; ++at) {
            Word fresh = most[at] & ~counted_[at];
            if (fresh == 0) {
                continue;
            }
            counted_[at] = most[at];
            covered_ = covered_ + cases_->tally(at, fresh & all[at], label);
            fresh &= ~all[at];
            for (auto term = terms_.begin(); fresh != 0; ++term) {
                if (const Word failing = fresh & ~term->met[at]; failing != 0) {
                    term->near_misses = term->near_misses + cases_->tally(at, failing, label);
                    fresh ^= failing;
                }
            }
        }
    }

    const Cases* cases_;
    const Sieve* sieve_;
    const ErrorLimit* limit_;
    std::vector<std::pair<Index, CaseSet>> sets_;  // a condition, and the cases that meet it
    std::vector<Term> terms_;
    Tally covered_;
    CaseSet meet_all_;
    CaseSet meet_most_;  // all but one, or all
    CaseSet counted_;
};

Paths checked_paths(const Tree& tree, const Table& table, const Targets& targets,
                    std::span<const double> costs) {
    targets.check(table.n_rows());
    require(targets.n_classes.size() == 1 && targets.n_classes == tree.shape().n_classes &&
                table.n_features() == tree.shape().n_features,
            "Rules need a tree and rows with the same features, and the classes of one output.");
    require(table.sparse() == nullptr || table.sparse()->by_column,
            "Rules need a sparse table that is compressed by column.");
    return paths_of(tree, best_classes(tree, costs));
}

std::vector<Rule> best_first(std::vector<Rule> rules, const ErrorLimit& limit) {
    std::set<std::vector<Index>> seen;
    std::vector<std::pair<double, Index>> order;
    for (Index id = 0; id < rules.size(); ++id) {
        const Rule& rule = rules[id];
        std::vector<Index> key = rule.conditions;
        std::ranges::sort(key);
        if (!key.empty() && rule.weight > 0 && seen.insert(std::move(key)).second) {
            order.emplace_back(pessimistic_rate(limit, {rule.weight, rule.errors}), id);
        }
    }
    std::ranges::sort(order);
    std::vector<Rule> sorted;
    sorted.reserve(order.size());
    for (const auto& [rate, id] : order) {
        sorted.push_back(std::move(rules[id]));
    }
    return sorted;
}

}  // namespace

Candidates::Candidates(const Tree& tree, const Table& table, const Targets& targets,
                       const RuleOptions& options, Team team)
    : paths_(checked_paths(tree, table, targets, options.costs)),
      cases_(tree, table, targets),
      sieve_(paths_.conditions, table, cases_, team) {
    const ErrorLimit limit(options.confidence);
    std::vector<Generaliser> workers(team.size(), {cases_, sieve_, limit});
    team.for_shares(size(), [&](std::size_t begin, std::size_t end, std::size_t worker) {
        for (Rule& rule : std::span(paths_.rules).subspan(begin, end - begin)) {
            const std::vector<double> weights = cases_.class_weights(workers[worker].shorten(rule));
            rule.label = cheapest_class(weights, options.costs);
            rule.weight = std::accumulate(weights.begin(), weights.end(), 0.0);
            rule.errors = rule.weight - weights[rule.label];
        }
    });
    paths_.rules = best_first(std::move(paths_.rules), limit);
}

double Candidates::bits(Index id) const {
    double sum = 0;
    double n_listed = 0;
    for (const Index each : paths_.rules[id].conditions) {
        sum += condition(each).bits - (log_ratio(++n_listed, 1) / std::numbers::ln2);
    }
    return std::max(sum, 1.0);
}

Index cheapest_class(std::span<const double> class_weights, std::span<const double> costs) {
    std::vector<double> weights;
    std::vector<Index> labels;
    for (Index label = 0; label < class_weights.size(); ++label) {
        if (class_weights[label] > 0) {
            weights.push_back(class_weights[label]);
            labels.push_back(label);
        }
    }
    return best_class({weights, labels}, class_weights.size(), costs);
}

}  // namespace treewright::rules
