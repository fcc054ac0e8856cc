#include "treewright/quinlan/grower.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <utility>

#include "treewright/discard.hpp"
#include "treewright/quinlan/chooser.hpp"
#include "treewright/quinlan/pessimistic.hpp"
#include "treewright/quinlan/work.hpp"
#include "treewright/watch.hpp"

namespace treewright::quinlan {
namespace {

// Goes depth first, with a team or alone. It owns the nodes that it makes.
class Descent {
public:
    Descent(const Task& task, Team team, Index max_unweighted, double total_weight)
        : task_(&task),
          total_weight_(total_weight),
          team_(team),
          chooser_(task, team.size(), max_unweighted),
          scratch_(team.size()) {}

    [[nodiscard]] bool done() const { return path_.empty(); }
    [[nodiscard]] bool next_is_copied() const { return path_.back().brood.copies(); }

    Work next() {
        Work child = path_.back().brood.take_next(path_.back().team);
        if (path_.back().brood.done()) {
            path_.pop_back();
        }
        return child;
    }

    // Decides the node. Its children, if any, come next.
    void open(Work work) {
        const bool is_large = work.n_cells(*task_) >= task_->options->tuning.cells_per_thread;
        const Team team = is_large ? team_ : Team();
        Draft& draft = *work.draft;
        chooser_.choose(work.cases, work.lists, team, draft);
        report(work);
        Fork& fork = draft.fork;
        if (fork.n_branches == 0) {
            return;
        }
        draft.children.resize(fork.n_branches);
        std::ranges::generate(draft.children, [&] { return &nodes_.emplace_back(); });
        const auto branches = fork.route(work.cases.values(*task_->table, fork.test.feature));
        path_.push_back({Brood(std::move(work), branches, team, scratch_.data()), team});
        fork.test.saw_missing = next_is_copied() ? 1 : 0;
    }

    void simplify(Draft& root, Cases cases) {
        if (task_->options->method != Method::id3) {
            collapse(root, task_->mistakes);
        }
        if (task_->options->prunes) {
            prune_pessimistically(root, std::move(cases), *task_, nodes_);
        }
    }

    void free_nodes() {
        for (; !nodes_.empty(); nodes_.pop_back()) {
            checkpoint(1);
        }
    }

private:
    struct Step {
        Brood brood;
        Team team;
    };

    // A split is about one of log(size) levels of the work that is left on its cases.
    void report(Work& work) const {
        const Draft& draft = *work.draft;
        const Index size = work.cases.size();
        const double done =
            work.unreported /
            (draft.fork.n_branches == 0 ? 1 : static_cast<double>(std::bit_width(size)));
        work.unreported -= done;
        checkpoint(size, done * draft.counts.total() / total_weight_);
    }

    const Task* task_;
    double total_weight_;
    Team team_;
    Chooser chooser_;
    std::vector<Buffer<Entry>> scratch_;
    std::vector<Step> path_;
    std::deque<Draft> nodes_;
};

Work root_work(const Task& task, const Cases& cases, bool keeps_lists, Draft& root) {
    Work work{&root, cases, task.encoding.lists, nullptr};
    if (keeps_lists) {
        work.storage =
            std::make_shared<Buffer<Entry>>(work.n_cells(task) - (task.n_coded * cases.size()));
        Entry* next = work.storage->data();
        for (List& list : work.lists) {
            checkpoint(list.size);
            list.entries = std::exchange(next, std::copy_n(list.entries, list.size, next));
        }
    }
    return work;
}

using Descents = std::vector<std::unique_ptr<Descent>>;  // one for each thread

// The whole team works on each large node. Small ones wait, and each is then grown and pruned by
// one thread. Which are small does not depend on the team, so neither does any rounding.
Tree grow_with(Descents& descents, const Task& task, const Cases& cases, bool keeps_lists,
               Team team) {
    constexpr Index n_subtrees = 32;
    const Index small = std::max<Index>(cases.size() / n_subtrees, 64);
    const bool is_weighted = !cases.weights.empty();
    const double total = cases.total();
    Descent top(task, team, is_weighted ? 0 : cases.size(), total);
    std::vector<Work> waiting;
    const auto grow_waiting = [&] {
        std::ranges::sort(waiting, std::greater{},
                          [](const Work& work) { return work.cases.size(); });
        team.for_each(waiting.size(), [&](std::size_t index, std::size_t worker) {
            auto& descent = descents[worker];
            if (!descent) {
                descent = std::make_unique<Descent>(task, Team(), is_weighted ? 0 : small, total);
            }
            Draft& subtree = *waiting[index].draft;
            Cases own = waiting[index].cases;
            descent->open(std::move(waiting[index]));
            while (!descent->done()) {
                descent->open(descent->next());
            }
            descent->simplify(subtree, std::move(own));
        });
        waiting.clear();
    };

    Draft root;
    top.open(root_work(task, cases, keeps_lists, root));
    // A waiting node may keep a copy of its own lists or of an ancestor's, so those are rationed.
    for (std::size_t n_copied = 0; !top.done();) {
        const bool is_copied = top.next_is_copied();
        Work work = top.next();
        n_copied += is_copied ? work.cases.size() : 0;
        if (work.cases.size() > small) {
            top.open(std::move(work));
        } else {
            waiting.push_back(std::move(work));
        }
        if (n_copied > cases.size() / 2) {
            grow_waiting();
            n_copied = 0;
        }
    }
    grow_waiting();
    top.simplify(root, cases);
    return finish(root, task);
}

}  // namespace

Tree grow_tree(const Task& task, const Cases& cases, bool keeps_lists, Team team) {
    auto descents = std::make_shared<Descents>(team.size());
    try {
        Tree tree = grow_with(*descents, task, cases, keeps_lists, team);
        team.for_each(descents->size(), [&](std::size_t index, std::size_t /*worker*/) {
            if (const auto& descent = (*descents)[index]) {
                descent->free_nodes();
            }
        });
        return tree;
    } catch (const std::bad_alloc&) {
        throw;  // the caller needs the memory back at once
    } catch (...) {
        discard_later(std::move(descents));
        throw;
    }
}

}  // namespace treewright::quinlan
