// Grows a regression tree on made-up journeys, prunes it, and predicts the price of a new one.
#include <cstddef>
#include <iomanip>
#include <iostream>
#include <random>
#include <vector>

#include "treewright/grow/grow.hpp"
#include "treewright/predict/predictor.hpp"
#include "treewright/prune/sequence.hpp"

namespace tw = treewright;

// A view of rows that each hold a distance and an hour.
tw::Table table_of(const std::vector<double>& cells) {
    return {cells.size() / 2, 2,
            tw::Matrix{.first = cells.data(), .row_stride = 2, .column_stride = 1}};
}

int main() {
    std::mt19937 random(0);
    std::vector<double> journeys;
    std::vector<double> prices;
    for (int row = 0; row < 50'000; ++row) {
        const auto metres = random() % 20'000;
        const auto hour = random() % 24;
        const auto cents = (metres / 10) + (hour < 6 ? 500 : 0) + (random() % 200);
        journeys.push_back(static_cast<double>(metres));
        journeys.push_back(static_cast<double>(hour));
        prices.push_back(static_cast<double>(cents) / 100);
    }

    tw::Targets targets;
    targets.values = prices;
    tw::GrowOptions options;
    options.criterion = tw::Criterion::squared_error;
    options.n_threads = 2;
    const tw::Tree full = tw::grow(table_of(journeys), targets, options).tree;

    tw::Loss loss;
    loss.criterion = options.criterion;
    const tw::Sequence sequence(full, loss);
    std::cout << std::setprecision(17) << "leaves\talpha\n";
    for (std::size_t step = 0; step < sequence.alphas.size(); step += 1000) {
        std::cout << sequence.n_leaves[step] << '\t' << sequence.alphas[step] << '\n';
    }

    const tw::Tree pruned = sequence.subtree(full, sequence.step_at(0.001));
    const std::vector<double> journey{12'000, 3};
    const tw::Index leaf = tw::Predictor(pruned).apply(table_of(journey), 1).front();
    std::cout << "With " << pruned.n_leaves() << " leaves, 12 km at 03:00 costs "
              << pruned.values(leaf).front() << '\n';
}
