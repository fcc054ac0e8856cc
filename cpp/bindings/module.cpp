#include "bindings.hpp"

PYBIND11_MODULE(_core, module) {  // NOLINT: the macro's own names and casts
    treewright::bindings::bind_data(module);
    treewright::bindings::bind_distinct(module);
    treewright::bindings::bind_tree(module);
    treewright::bindings::bind_committee(module);
    treewright::bindings::bind_growing(module);
    treewright::bindings::bind_pruning(module);
    treewright::bindings::bind_quinlan(module);
    treewright::bindings::bind_rules(module);
}
