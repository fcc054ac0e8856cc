#include "treewright/quinlan/finishing.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "treewright/data/column_reader.hpp"
#include "treewright/predict/answers.hpp"
#include "treewright/prune/sequence.hpp"
#include "treewright/require.hpp"
#include "treewright/watch.hpp"

namespace treewright::quinlan {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

// How many of the ascending `cuts` are below `value`. It has no jumps to mispredict.
std::size_t count_below(std::span<const double> cuts, double value) {
    std::size_t first = 0;
    for (std::size_t size = cuts.size(); size > 1; size -= size / 2) {
        first += cuts[first + (size / 2) - 1] < value ? size / 2 : 0;
    }
    return first + (cuts[first] < value ? 1 : 0);
}

// `tests` are of one feature, in order of threshold.
void lower_thresholds(std::span<Test* const> tests, const ColumnValues& column) {
    std::vector<double> cuts(tests.size());
    std::ranges::transform(tests, cuts.begin(), [](const Test* test) { return test->threshold; });
    std::vector<double> greatest(cuts.size() + 1, -infinity);  // between each cut and the last
    std::vector<double> least(cuts.size() + 1, infinity);
    const auto include = [&](double value) {  // the comparisons pass over NaN
        const std::size_t at = count_below(cuts, value);
        greatest[at] = std::max(greatest[at], value);
        least[at] = std::min(least[at], value);
    };
    std::ranges::for_each(column.values, include);
    if (column.has_zeros) {
        include(0);
    }
    std::inclusive_scan(greatest.begin(), greatest.end(), greatest.begin(), std::ranges::max);
    std::inclusive_scan(least.rbegin(), least.rend(), least.rbegin(), std::ranges::min);
    for (std::size_t at = 0; at < tests.size(); ++at) {
        tests[at]->low = greatest[at] + 0.0;
        tests[at]->high = least[at + 1] + 0.0;
        tests[at]->threshold = std::max(tests[at]->low, std::numeric_limits<double>::lowest());
    }
}

struct Link {
    Index id;
    Index n_extra_leaves;
};

// The highest splits that the step after `step` cuts. The heaviest come first: among more cases,
// the same gain is likelier to be chance.
std::vector<Link> links_after(Index step, const Sequence& sequence, const Tree& tree) {
    std::vector<Link> links;
    std::vector<Index> n_below(tree.size());
    for (Index id = tree.size(); id-- > 0;) {
        const Index parent = tree.parent()[id];
        if (sequence.leaf_from[id] == step + 1 &&
            (id == 0 || sequence.leaf_from[parent] > step + 1)) {
            links.push_back({id, n_below[id] - 1});
        }
        n_below[parent] += sequence.leaf_from[id] > step ? n_below[id] : 1;
    }
    std::ranges::sort(links, std::greater{}, [&](Link link) {  // float drops the rounding of a sum
        return std::pair(static_cast<float>(tree.node(link.id).weight), link.id);
    });
    return links;
}

// Of mistaking a training row for some other class.
double mean_cost(const Tree& tree, std::span<const double> costs) {
    const Index n_classes = tree.shape().n_classes[0];
    if (costs.empty()) {
        return 1;
    }
    double mean = 0;
    for (Index answer = 0; answer < n_classes; ++answer) {
        mean += expected_cost({tree.values(0), tree.value_columns(0)}, answer, n_classes, costs) /
                (n_classes - 1);
    }
    return mean;
}

// The weight of the test rows that each node would get wrong as a leaf.
std::vector<double> held_out_errors(const Tree& tree, const Table& table, const Targets& targets) {
    const std::vector<Index> answers = best_classes(tree, {});
    const std::vector<Index>& end = tree.subtree_end();
    std::vector<double> errors(tree.size());
    std::vector<std::pair<Index, double>> pending;
    for (Index row = 0; row < table.n_rows(); ++row) {
        const auto value_of = [&](Index feature) { return table.at(row, feature); };
        for (pending.emplace_back(0, targets.weight(row)); !pending.empty();) {
            const auto [id, weight] = pending.back();
            pending.pop_back();
            checkpoint(1);
            errors[id] += answers[id] == targets.labels[row] ? 0 : weight;
            if (const auto branch = tree.tested_branch(id, value_of)) {
                pending.emplace_back(tree.child(id, *branch), weight);
                continue;
            }
            for (Index child = id + 1; child < end[id]; child = end[child]) {
                pending.emplace_back(child,
                                     weight * (tree.node(child).weight / tree.node(id).weight));
            }
        }
    }
    return errors;
}

}  // namespace

Tree on_training_values(const Tree& tree, const Table& table, std::span<const Index> rows,
                        Team team) {
    TreeArrays arrays = tree.arrays();
    std::vector<Test*> tests;
    for (Test& test : arrays.tests) {
        if (test.kind == TestKind::at_most) {
            tests.push_back(&test);
        }
    }
    std::ranges::sort(tests, {},
                      [](const Test* test) { return std::pair(test->feature, test->threshold); });
    const std::vector<Index> features = tree.tested_features();
    RowSet set;
    set.assign(table, rows);
    std::vector<ColumnReader> readers(team.size());
    team.for_each(features.size(), [&](std::size_t k, std::size_t worker) {
        const auto feature_of = [](const Test* test) { return test->feature; };
        const std::span own(std::ranges::lower_bound(tests, features[k], {}, feature_of),
                            std::ranges::upper_bound(tests, features[k], {}, feature_of));
        if (!own.empty()) {
            lower_thresholds(own, readers[worker].read(table, set, features[k]));
        }
    });
    return {tree.shape(), std::move(arrays), true};
}

Tree prune_globally(const Tree& tree, const Loss& loss, Index max_leaves) {
    Sequence sequence(tree, loss);
    const double full = sequence.risks[0];
    const double mistake = mean_cost(tree, loss.costs);  // as if all mistakes cost the same
    const double limit =
        full + (std::sqrt(full / tree.node(0).weight) * std::sqrt(std::max(mistake - full, 0.0)));
    const auto should_cut = [&](Index n_leaves, double risk_after) {
        return n_leaves > max_leaves || !clearly_exceeds(risk_after, limit);
    };
    Index step = 0;
    while (step + 1 < sequence.risks.size() &&
           should_cut(sequence.n_leaves[step + 1] + 1, sequence.risks[step + 1])) {
        ++step;
    }
    // Errors are mostly whole numbers, so a step may have hundreds of links. Cut what fits of the
    // next.
    double risk = sequence.risks[step];
    Index n_leaves = sequence.n_leaves[step];
    for (const auto [id, n_extra] : links_after(step, sequence, tree)) {
        const double rise = sequence.alphas[step + 1] * n_extra;
        if (should_cut(n_leaves, risk + rise)) {
            sequence.leaf_from[id] = step;
            risk += rise;
            n_leaves -= n_extra;
        }
    }
    return sequence.subtree(tree, step);
}

Tree prune_by_reduced_error(const Tree& tree, const Table& table, const Targets& targets) {
    targets.check(table.n_rows());
    require(tree.blends() && targets.n_classes.size() == 1 &&
                table.n_features() == tree.shape().n_features,
            "The test sample needs the tree's features, and one column of labels.");
    const std::vector<double> as_leaf = held_out_errors(tree, table, targets);
    std::vector<double> below(tree.size());
    Sequence cuts(tree, Loss{});  // with two steps: this pruning, and the root alone
    for (Index id = tree.size(); id-- > 0;) {
        const bool stays = !tree.is_leaf(id) && clearly_exceeds(as_leaf[id], below[id]);
        cuts.leaf_from[id] = stays ? 1 : 0;
        below[tree.parent()[id]] += stays ? below[id] : as_leaf[id];
    }
    return cuts.subtree(tree, 0);
}

}  // namespace treewright::quinlan
