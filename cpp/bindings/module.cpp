#include "bindings.hpp"

void treewright::bindings::tick(double progress) {
    const py::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals() != 0) {
        throw py::error_already_set();
    }
    const py::object report =
        py::module_::import("treewright._core").attr("progress").attr("get")(py::none());
    if (!report.is_none()) {
        report(progress);
    }
}

PYBIND11_MODULE(_core, module) {  // NOLINT: the macro's own names and casts
    module.attr("progress") =
        pybind11::module_::import("contextvars").attr("ContextVar")("progress");
    treewright::bindings::bind_data(module);
    treewright::bindings::bind_distinct(module);
    treewright::bindings::bind_tree(module);
    treewright::bindings::bind_committee(module);
    treewright::bindings::bind_growing(module);
    treewright::bindings::bind_pruning(module);
    treewright::bindings::bind_quinlan(module);
    treewright::bindings::bind_rules(module);
}
