#include "bindings.hpp"
#include "treewright/prune/held_out.hpp"
#include "treewright/prune/sequence.hpp"

namespace treewright::bindings {
namespace {

using Numbers = const std::optional<Array<double>>&;

struct HeldSequence {
    const Tree* tree;
    Loss loss;
    Sequence sequence;
};

HeldSequence make_sequence(const HeldTree& held, Criterion criterion, Risk risk, Numbers costs,
                           Numbers class_factors) {
    const Loss loss{criterion, risk, vector_of(costs), vector_of(class_factors)};
    return without_gil([&] { return HeldSequence{&held, loss, Sequence(held, loss)}; });
}

py::tuple score(const HeldSequence& held, const Array<Index>& rows, const Array<Index>& leaves,
                const Borrowed<Targets>& targets, Numbers scales) {
    const HeldOut held_out{span_of(rows), span_of(leaves), &targets.view, span_of(scales)};
    const LossSums sums =
        without_gil([&] { return score_sequence(*held.tree, held.sequence, held.loss, held_out); });
    return py::make_tuple(copy_of(sums.losses), copy_of(sums.squares));
}

template <class Member>
auto column(Member member) {
    return [member](const HeldSequence& held) { return copy_of(held.sequence.*member); };
}

}  // namespace

void bind_pruning(py::module_& module) {
    py::enum_<Risk>(module, "Risk").value("impurity", Risk::impurity).value("error", Risk::error);

    py::class_<HeldSequence>(module, "Sequence")
        .def(py::init(&make_sequence), py::keep_alive<1, 2>())
        .def_property_readonly("alphas", column(&Sequence::alphas))
        .def_property_readonly("risks", column(&Sequence::risks))
        .def_property_readonly("n_leaves", column(&Sequence::n_leaves))
        .def("steps_at",
             [](const HeldSequence& held, const Array<double>& alphas) {
                 std::vector<Index> steps;
                 for (const double alpha : span_of(alphas)) {
                     steps.push_back(held.sequence.step_at(alpha));
                 }
                 return copy_of(steps);
             })
        .def("subtree",
             [](const HeldSequence& held, Index step) {
                 return without_gil([&] {
                     return std::make_unique<HeldTree>(held.sequence.subtree(*held.tree, step));
                 });
             })
        .def("score", &score);
}

}  // namespace treewright::bindings
