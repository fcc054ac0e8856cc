// Drops the conditions of a rule that do not earn their place.
#pragma once

#include <utility>
#include <vector>

#include "treewright/prune/error_limit.hpp"
#include "treewright/rules/sieve.hpp"

namespace treewright::rules {

double pessimistic_rate(const ErrorLimit& limit, Tally tally);

// One thread's. It is quickest on rules in the order of their leaves.
class Generaliser {
public:
    Generaliser(const Cases& cases, const Sieve& sieve, const ErrorLimit& limit)
        : cases_(&cases), sieve_(&sieve), limit_(&limit) {}

    // Drops one condition at a time, the one whose loss leaves the least pessimistic error (the
    // first among equals), while that is no worse and another remains. Returns the cases covered.
    Cover shorten(Rule& rule);

private:
    void load(const Rule& rule);
    void count_new_cases(Index label);

    const Cases* cases_;
    const Sieve* sieve_;
    const ErrorLimit* limit_;
    std::vector<std::pair<Index, CaseSet>> sets_;  // a condition, and the cases that meet it
    std::vector<const Word*> met_;                 // for each condition that is left
    std::vector<Tally> near_misses_;               // the cases that fail only that one
    Tally covered_;
    CaseSet meet_all_;
    CaseSet meet_most_;  // all, or all but one
    CaseSet counted_;
};

}  // namespace treewright::rules
