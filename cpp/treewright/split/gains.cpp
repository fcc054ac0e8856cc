#include "treewright/split/gains.hpp"

#include <bit>
#include <cstdint>
#include <type_traits>

#include "treewright/deviance.hpp"

namespace treewright {
namespace {

// Stores gain_of(i) for each cut.
template <class Gain>
[[gnu::always_inline]] inline bool score(const Cuts& cuts, const Gain& gain_of) {
    double* gains = cuts.gains;
    const double bar = cuts.bar;
    const std::size_t size = cuts.n_vectors * Block::vector;
    std::int64_t reached = 0;
#pragma omp simd reduction(| : reached)
    for (std::size_t i = 0; i < size; ++i) {
        gains[i] = gain_of(i);
        reached |= gains[i] >= bar ? -1 : 0;
    }
    return reached != 0;
}

double if_cut(double gain, double weight) { return gain + (0 * weight); }  // or else NaN

double rest_of(double total, double swept) {
    const double rest = total - swept;
    return rest > total * 0x1p-52 ? rest : total * 0x1p-52;  // rounding may have left nothing
}

// A side of weight w with a column sum s has risk (sum of squares) - s^2 / w. With d = s - w * mean
// the gain is d^2 / w + d^2 / (W - w). Gini is the same, on each class's indicator.
struct Quadratic {
    [[gnu::always_inline]] static double term(double sum, double weight, double /*total*/,
                                              double mean, double /*all*/) {
        const double excess = sum - (weight * mean);
        return excess * excess;
    }
    static double finish(double terms, double weight, double all) {
        return terms * (all / (weight * rest_of(all, weight)));
    }
};

// A side's risk falls by the deviance of its sum from the share that its weight predicts. Entropy
// is the same, on each class's indicator.
struct Logarithmic {
    [[gnu::always_inline]] static double term(double sum, double weight, double total, double mean,
                                              double all) {
        return deviance(sum, weight * mean) + deviance(total - sum, rest_of(all, weight) * mean);
    }
    static double finish(double terms, double weight, double /*all*/) {
        return if_cut(terms, weight);
    }
};

// Pearson's statistic. As deviance(o, e) <= (o - e)^2 / e, it bounds the logarithmic gain, at about
// twice that and a tenth of the cost.
struct Pearson : Quadratic {
    [[gnu::always_inline]] static double term(double sum, double weight, double /*total*/,
                                              double mean, double /*all*/) {
        const double excess = sum - (weight * mean);
        return excess * (excess * ((1 + 0x1p-20) / (mean > 0x1p-900 ? mean : 0x1p-900)));
    }
};

// The last `fused` columns are scored in the final pass, and any others in a pass each before it.
template <class Loss, std::size_t fused, bool has_others>
[[gnu::always_inline]] inline bool from_sums(const Cuts* cuts) {
    const double* weight = cuts->weight;
    double* gains = cuts->gains;
    const std::size_t size = cuts->n_vectors * Block::vector;
    const Totals& totals = *cuts->totals;
    const double all = totals.weight;
    const auto column = [&](std::size_t index) {
        return [=, sums = cuts->columns + (index * Block::stride), total = totals.sums[index],
                mean = totals.means[index]](std::size_t i) __attribute__((always_inline)) {
            return Loss::term(sums[i], weight[i], total, mean, all);
        };
    };
    const std::size_t n_others = has_others ? totals.sums.size() - fused : 0;
    for (std::size_t index = 0; index < n_others; ++index) {
        const auto term = column(index);
#pragma omp simd
        for (std::size_t i = 0; i < size; ++i) {
            gains[i] = index == 0 ? term(i) : gains[i] + term(i);
        }
    }
    const auto first = column(n_others);
    const auto last = column(n_others + fused - 1);
    return score(*cuts, [=](std::size_t i) __attribute__((always_inline)) {
        const double terms = fused == 2 ? first(i) + last(i) : first(i);
        return Loss::finish(has_others ? gains[i] + terms : terms, weight[i], all);
    });
}

template <class Loss>
[[gnu::always_inline]] inline bool from_second_class(const Cuts* cuts) {
    const Totals& totals = *cuts->totals;
    return score(
        *cuts, [rows = cuts->weight, seconds = cuts->columns, all = totals.rows,
                total = totals.sums[1], means = std::array{totals.means[0], totals.means[1]}](
                   std::size_t i) __attribute__((always_inline)) {
            const double second = Loss::term(seconds[i], rows[i], total, means[1], all);
            const double first =
                std::is_same_v<Loss, Quadratic>
                    ? second
                    : Loss::term(rows[i] - seconds[i], rows[i], all - total, means[0], all);
            return Loss::finish(first + second, rows[i], all);
        });
}

// A side of n rows has the Gini risk (n^2 - sum of squared counts) / n in each output.
bool from_squared_counts(const Cuts* cuts) {
    return score(*cuts, [rows = cuts->weight, squares = cuts->columns, all = cuts->totals->rows,
                         risk = cuts->totals->risk,
                         outputs = cuts->n_outputs](std::size_t i) __attribute__((always_inline)) {
        const double swept = rows[i];
        const double rest = all - swept;
        const double swept_pairs = (outputs * swept * swept) - squares[i];
        const double rest_pairs = (outputs * rest * rest) - squares[Block::stride + i];
        return risk - (((swept_pairs * rest) + (rest_pairs * swept)) / (swept * rest));
    });
}

bool as_recorded(const Cuts* cuts) {
    return score(*cuts, [recorded = cuts->columns, weight = cuts->weight](std::size_t i) {
        return if_cut(recorded[i], weight[i]);
    });
}

// Most blocks of a large node are far from its best cut, and `bound` shows that.
template <GainLoop bound, GainLoop exact>
bool screened(const Cuts* cuts) {
    constexpr double large_node = 64;
    return (cuts->totals->rows < large_node || bound(cuts)) && exact(cuts);
}

template <std::size_t fused, bool has_others>
GainLoop sums_loop(bool logarithmic, Isa isa) {
    return logarithmic ? build_for<screened<from_sums<Pearson, fused, has_others>,
                                            from_sums<Logarithmic, fused, has_others>>>(isa)
                       : build_for<from_sums<Quadratic, fused, has_others>>(isa);
}

template <std::size_t width>
std::size_t list_close(const Cuts* cuts, double tolerance, std::uint8_t* out) {
    const double* gains = cuts->gains;
    const std::size_t size = cuts->n_vectors * Block::vector;
    Doubles<width> greatest = cuts->bar - Doubles<width>{};
    for (std::size_t first = 0; first < size; first += width) {
        Doubles<width> next;
        load(next, gains + first);
        greatest = next > greatest ? next : greatest;
    }
    std::array<double, width> tops{};
    store(greatest, tops.data());
    for (std::size_t half = width / 2; half > 0; half /= 2) {
        for (std::size_t i = 0; i < half; ++i) {
            tops[i] = std::max(tops[i], tops[half + i]);
        }
    }
    const double bar = std::max(cuts->bar, tops[0] - tolerance);
    constexpr std::size_t word = 64;
    std::size_t n_close = 0;
    for (std::size_t first = 0; first < size; first += word) {
        const std::size_t count =
            std::min(cuts->n_vectors - (first / Block::vector), word / Block::vector) *
            Block::vector;
        std::uint64_t close = 0;
        for (std::uint64_t i = 0; i < count; ++i) {
            close |= static_cast<std::uint64_t>(gains[first + i] >= bar) << i;
        }
        for (; close != 0; close &= close - 1) {
            out[n_close++] = static_cast<std::uint8_t>(first + std::countr_zero(close));
        }
    }
    return n_close;
}

}  // namespace

std::size_t list_best(const Cuts* cuts, double tolerance, std::uint8_t* out, Isa isa) {
    return build_for<list_close<2>, list_close<4>, list_close<8>>(isa)(cuts, tolerance, out);
}

GainLoop gain_loop(const NodeView& node, Record record) {
    const Isa isa = node.objective->isa;
    const Criterion criterion = node.objective->criterion;
    if (record == Record::gain) {
        return build_for<as_recorded>(isa);
    }
    if (record == Record::squared_counts) {
        return build_for<from_squared_counts>(isa);
    }
    const bool logarithmic = criterion == Criterion::entropy || criterion == Criterion::poisson;
    if (record == Record::second_class) {
        return logarithmic
                   ? build_for<
                         screened<from_second_class<Pearson>, from_second_class<Logarithmic>>>(isa)
                   : build_for<from_second_class<Quadratic>>(isa);
    }
    const std::size_t n_columns = node.summary->n_columns();
    if (n_columns == 1) {
        return sums_loop<1, false>(logarithmic, isa);
    }
    return n_columns == 2 ? sums_loop<2, false>(logarithmic, isa)
                          : sums_loop<2, true>(logarithmic, isa);
}

}  // namespace treewright
