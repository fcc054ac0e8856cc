#include "treewright/predict/answers.hpp"

#include <algorithm>

#include "treewright/criterion.hpp"
#include "treewright/require.hpp"

namespace treewright {

void write_values(const NodeTable& tree, std::span<const Index> nodes, double* out) {
    const std::size_t n_columns = tree.shape().n_value_columns();
    const double* values = tree.arrays().values.data();
    if (n_columns == 1) {  // one value for each node
        std::ranges::transform(nodes, out, [&](Index id) { return values[id]; });
        return;
    }
    const Index* columns = tree.arrays().value_columns.data();
    const std::size_t* first = tree.first_value().data();
    std::fill_n(out, nodes.size() * n_columns, 0.0);
    for (const Index id : nodes) {
        for (std::size_t at = first[id]; at < first[id + 1]; ++at) {
            out[columns[at]] = values[at];
        }
        out += n_columns;
    }
}

void check_costs(const TreeShape& shape, std::span<const double> costs) {
    require(shape.classifies() &&
                (costs.empty() ||
                 (shape.n_outputs == 1 &&
                  costs.size() == std::size_t{shape.n_classes[0]} * shape.n_classes[0])),
            "Classes need a classifier, and costs a row and a column for each class.");
}

double expected_cost(Shares shares, Index label, std::size_t n_classes,
                     std::span<const double> costs) {
    double cost = 0;
    for (std::size_t at = 0; at < shares.values.size(); ++at) {
        const std::size_t truth = shares.label(at);
        cost += shares.values[at] * (costs.empty() ? static_cast<double>(truth != label)
                                                   : costs[(truth * n_classes) + label]);
    }
    return cost;
}

Index best_class(Shares shares, std::size_t n_classes, std::span<const double> costs) {
    if (costs.empty()) {
        const auto greatest = std::ranges::max_element(shares.values);
        return shares.values.empty() ? 0 : shares.label(greatest - shares.values.begin());
    }
    Index cheapest = 0;
    double least = expected_cost(shares, 0, n_classes, costs);
    for (Index label = 1; label < n_classes; ++label) {
        if (const double cost = expected_cost(shares, label, n_classes, costs);
            clearly_exceeds(least, cost)) {
            least = cost;
            cheapest = label;
        }
    }
    return cheapest;
}

std::vector<Index> best_classes(const NodeTable& table, std::span<const double> costs) {
    check_costs(table.shape(), costs);
    std::vector<Index> classes;
    classes.reserve(std::size_t{table.size()} * table.shape().n_outputs);
    for (Index id = 0; id < table.size(); ++id) {
        for_each_output(table, id, [&](Shares shares, Index n_classes) {
            classes.push_back(best_class(shares, n_classes, costs));
        });
    }
    return classes;
}

Paths decision_paths(const Tree& tree, std::span<const Index> leaves) {
    std::vector<std::int64_t> length(tree.size(), 1);
    for (Index id = 1; id < tree.size(); ++id) {
        length[id] += length[tree.parent()[id]];
    }
    Paths paths{{0}, {}};
    for (const Index leaf : leaves) {
        paths.starts.push_back(paths.starts.back() + length[leaf]);
    }
    paths.nodes.resize(static_cast<std::size_t>(paths.starts.back()));
    for (std::size_t row = 0; row < leaves.size(); ++row) {
        std::int64_t* out = paths.nodes.data() + paths.starts[row + 1];
        for (Index id = leaves[row]; id != 0; id = tree.parent()[id]) {
            *--out = id;
        }
    }
    return paths;
}

}  // namespace treewright
