// Sends the entries of a sorted list to the two children, and keeps their order.
#pragma once

#include <span>

#include "treewright/grow/open_node.hpp"
#include "treewright/parallel.hpp"

namespace treewright {

class Partitioner {
public:
    Partitioner(Moves moves, Index n_rows, Isa isa, Team team);

    // `left` may be where the entries are, and each side needs room for one entry too many.
    // Returns how many went left.
    Index operator()(std::span<const Entry> entries, Entry* left, Entry* right) const;

    // The same with the whole team. The right side follows the left, where the entries were.
    Index together(std::span<Entry> entries, Buffer<Entry>& memory, Team team) const;

    // The moves of 32 positions, in a sixteenth of the room.
    struct Packed {
        std::uint32_t goes_right;  // a bit for each
        Index n_right_before;
    };

private:
    Moves moves_;
    Isa isa_;
    Buffer<Packed> packed_;  // if the moves are too many for the cache
};

}  // namespace treewright
