#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>

#include "treewright/grow/features.hpp"
#include "treewright/split/random_cut.hpp"

namespace treewright {
namespace {

// A node's seed has one under it for each use; 0 and 1 are its children's.
constexpr std::uint64_t order_seed = 2;
constexpr std::uint64_t cut_seed = 3;

// The features in a random order, at a cost that follows the number drawn.
class Deck {
public:
    explicit Deck(Index n_features) : cards_(n_features) {
        std::iota(cards_.begin(), cards_.end(), 0);
    }

    void restart(Seed seed) {
        for (Index turn = 0; turn < swapped_.size(); ++turn) {
            cards_[turn] = turn;
            cards_[swapped_[turn]] = swapped_[turn];
        }
        swapped_.clear();
        seed_ = seed;
    }

    [[nodiscard]] Index n_drawn() const { return static_cast<Index>(swapped_.size()); }
    [[nodiscard]] Index n_left() const { return static_cast<Index>(cards_.size()) - n_drawn(); }

    Index draw() {
        const Index turn = n_drawn();
        swapped_.push_back(turn + seed_[turn].below(n_left()));
        std::swap(cards_[turn], cards_[swapped_.back()]);
        return cards_[turn];
    }

private:
    std::vector<Index> cards_;
    std::vector<Index> swapped_;
    Seed seed_;
};

class SampledFeatures final : public Features {
public:
    explicit SampledFeatures(const Problem& problem)
        : problem_(&problem),
          n_features_(problem.table().n_features()),
          n_wanted_(std::min(problem.options().max_features, n_features_)),
          deck_(n_features_) {}

    void start_root(OpenNode& root) const override {
        root.constant.assign((n_features_ + 63) / 64, 0);
    }

    [[nodiscard]] std::size_t n_cells(const OpenNode& node) const override {
        const Sparse* sparse = problem_->table().sparse();
        const std::size_t longest =
            sparse != nullptr ? 1 + (sparse->n_stored / n_features_) : max_rows;
        return n_wanted_ * std::min<std::size_t>(node.rows.size, longest);
    }

    // Constant features count as drawn. If no drawn feature can split, the draw goes on.
    void search(OpenNode& node, const Crew& crew) override {
        rows_.assign(problem_->table(), node.rows.origins());
        const auto found = [&] {
            return std::ranges::any_of(
                crew.hands, [](const Hand& hand) { return hand.contest.winner() != nullptr; });
        };
        // Every split of two rows is perfect, so the first one drawn wins.
        const bool takes_first = node.rows.size == 2;
        if (n_wanted_ < n_features_) {
            deck_.restart(node.seed[order_seed]);
            for (Index count = takes_first ? 1 : n_wanted_; deck_.n_left() > 0 && !found();
                 count = 1) {
                draw_some(node, count);
                search_drawn(node, drawn_, crew);
            }
            return;
        }
        draw_all(node);
        for (std::span<Drawn> rest = drawn_; !rest.empty() && !found();) {
            if (takes_first) {
                std::swap(rest[0], *std::ranges::min_element(rest, {}, &Drawn::turn));
            }
            // Past a few constant features, finding each next one costs more than trying them all.
            const std::size_t count =
                takes_first && rest.size() + 4 > drawn_.size() ? 1 : rest.size();
            search_drawn(node, rest.first(count), crew);
            rest = rest.subspan(count);
        }
    }

    [[nodiscard]] double value(const OpenNode& node, Index feature, Index item) const override {
        return value_at(*problem_, node, feature, item);
    }

    [[nodiscard]] Neighbours neighbours(const OpenNode& node, const Candidate& cut,
                                        Hand& hand) const override {
        if (!problem_->options().random_cuts) {
            return Features::neighbours(node, cut, hand);
        }
        return random_cut_neighbours(hand.reader.read(problem_->table(), rows_, cut.feature),
                                     node.seed[cut_seed][cut.feature]);
    }

    void gather(Index feature, std::span<const Index> rows, double* out) const override {
        problem_->table().gather(feature, rows, out);
    }

    void for_each(OpenNode& node, const Crew& crew, const Visitor& visitor) override {
        rows_.assign(problem_->table(), node.rows.origins());
        draw_all(node);
        for_each_drawn(node, drawn_, crew,
                       [&](const Drawn& drawn, const ColumnValues& column, std::size_t worker) {
                           const auto rows = sorted(node, column, crew.hands[worker]);
                           if (rows) {
                               visitor(drawn.feature, *rows, worker);
                           }
                           return rows.has_value();
                       });
    }

    void divide(OpenNode& parent, Branches /*branches*/, OpenNode& left, OpenNode& right,
                const Crew& /*crew*/) override {
        for (OpenNode* child : {&left, &right}) {
            if (child->splittable) {
                child->constant = parent.constant;
            }
        }
    }

private:
    struct Drawn {
        std::uint64_t turn;
        Index feature;
        bool is_constant;
    };

    static bool is_known_constant(const OpenNode& node, Index feature) {
        return ((node.constant[feature / 64] >> (feature % 64)) & 1) != 0;
    }

    // Draws on until a feature may vary.
    void draw_some(const OpenNode& node, Index count) {
        drawn_.clear();
        for (Index i = 0; deck_.n_left() > 0 && (i < count || drawn_.empty()); ++i) {
            if (const Index feature = deck_.draw(); !is_known_constant(node, feature)) {
                drawn_.push_back({deck_.n_drawn(), feature, false});
            }
        }
    }

    // Only the order matters, and a random key for each feature gives one without a shuffle.
    void draw_all(const OpenNode& node) {
        const Seed order = node.seed[order_seed];
        drawn_.clear();
        for (Index word = 0; word < node.constant.size(); ++word) {
            for (std::uint64_t open = ~node.constant[word]; open != 0; open &= open - 1) {
                const Index feature = (word * 64) + static_cast<Index>(std::countr_zero(open));
                if (feature < n_features_) {
                    drawn_.push_back({order[feature].bits(), feature, false});
                }
            }
        }
    }

    // action(drawn, column, worker) returns whether the feature varies.
    template <class Action>
    void for_each_drawn(OpenNode& node, std::span<Drawn> features, const Crew& crew,
                        const Action& action) {
        crew.team.for_shares(features.size(), [&](std::size_t begin, std::size_t end,
                                                  std::size_t worker) {
            for (Drawn& drawn : features.subspan(begin, end - begin)) {
                const ColumnValues column = crew.hands[worker].reader.read(
                    problem_->table(), rows_, drawn.feature, !problem_->is_category(drawn.feature));
                drawn.is_constant = column.values.empty() || !action(drawn, column, worker);
            }
        });
        for (const Drawn& drawn : features) {
            node.constant[drawn.feature / 64] |= std::uint64_t{drawn.is_constant ? 1U : 0U}
                                                 << (drawn.feature % 64);
        }
    }

    // Nothing if the column is constant.
    static std::optional<Ordered> sorted(const OpenNode& node, const ColumnValues& column,
                                         Hand& hand) {
        const std::span entries(hand.entries.hold(column.values.size()), column.values.size());
        copy_bits(column.values, entries.data());
        const Ranking ranking = hand.sorter.rank(entries, column.positions, column.has_zeros);
        if (is_constant(entries, node.rows.size)) {
            return std::nullopt;
        }
        return Ordered(entries, column.has_zeros, ranking);
    }

    void search_drawn(OpenNode& node, std::span<Drawn> features, const Crew& crew) {
        const bool random_cuts = problem_->options().random_cuts;
        const Seed cuts = node.seed[cut_seed];
        for_each_drawn(node, features, crew,
                       [&](const Drawn& drawn, const ColumnValues& column, std::size_t worker) {
                           Hand& hand = crew.hands[worker];
                           const Trial trial{.contest = &hand.contest,
                                             .feature = drawn.feature,
                                             .precedence = drawn.turn};
                           if (random_cuts && !problem_->is_category(drawn.feature)) {
                               return try_random_cut(hand.scanner, trial, column,
                                                     cuts[drawn.feature], hand.entries);
                           }
                           const auto rows = sorted(node, column, hand);
                           if (rows && random_cuts) {
                               hand.level_search.search_rows(trial, *rows, cuts[drawn.feature]);
                           } else if (rows) {
                               hand.search_rows(*problem_, trial, *rows);
                           }
                           return rows.has_value();
                       });
    }

    const Problem* problem_;
    Index n_features_;
    Index n_wanted_;
    Deck deck_;
    RowSet rows_;
    std::vector<Drawn> drawn_;
};

}  // namespace

std::unique_ptr<Features> sampled_features(const Problem& problem) {
    return std::make_unique<SampledFeatures>(problem);
}

}  // namespace treewright
