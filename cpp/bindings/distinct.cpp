#include "treewright/data/distinct.hpp"

#include "bindings.hpp"
#include "treewright/require.hpp"

namespace treewright::bindings {
namespace {

std::optional<py::tuple> distinct(const py::array& array, std::size_t most) {
    require(array.ndim() == 1 && array.itemsize() > 0, "The items must be in one dimension.");
    py::array_t<std::int64_t> codes(array.size());
    const Items items{static_cast<const std::byte*>(array.data()), array.strides(0),
                      static_cast<std::size_t>(array.itemsize())};
    const std::span out(codes.mutable_data(), codes.size());
    const auto examples = without_gil([&] { return code_distinct(items, out, most); });
    return examples ? std::optional<py::tuple>(py::make_tuple(codes, copy_of(*examples)))
                    : std::nullopt;
}

}  // namespace

void bind_distinct(py::module_& module) { module.def("distinct", &distinct); }

}  // namespace treewright::bindings
