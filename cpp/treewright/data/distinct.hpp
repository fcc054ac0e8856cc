// Numbers the different items of an array, whatever its type, by hashing their bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace treewright {

struct Items {
    const std::byte* first;
    std::ptrdiff_t stride;  // in bytes
    std::size_t item_size;
};

// Writes a code for each item, counting from 0 in order of appearance, and returns the position at
// which each code first appears. Gives up, and returns nothing, on finding more than `most`.
std::optional<std::vector<std::int64_t>> code_distinct(Items items, std::span<std::int64_t> codes,
                                                       std::size_t most);

// The same for items of any length. The bytes that `text_at` gives must stay where they are.
using TextAt = std::function<std::string_view(std::int64_t position)>;
std::optional<std::vector<std::int64_t>> code_distinct(const TextAt& text_at,
                                                       std::span<std::int64_t> codes,
                                                       std::size_t most);

}  // namespace treewright
