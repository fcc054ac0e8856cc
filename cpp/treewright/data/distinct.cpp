#include "treewright/data/distinct.hpp"

#include <bit>
#include <cstring>
#include <utility>

namespace treewright {
namespace {

constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;

// One to one, so that items of a single word are equal just if their hashes are.
std::uint64_t mixed(std::uint64_t bits) { return (bits ^ (bits >> 32)) * golden; }

// Open addressing, kept sparse while it is small so that a second probe is rare.
class Codes {
public:
    struct Entry {
        std::uint64_t hash = 0;
        std::int64_t code = -1;
    };

    template <class Matches>
    Entry& find(std::uint64_t hash, const Matches& matches) {
        std::size_t at = hash >> shift_;
        while (entries_[at].code >= 0 &&
               (entries_[at].hash != hash || !matches(entries_[at].code))) {
            at = (at + 1) & (entries_.size() - 1);
        }
        return entries_[at];
    }

    void make_room(std::size_t n_codes) {
        if (n_codes * (n_codes < 4096 ? 16 : 2) <= entries_.size()) {
            return;
        }
        --shift_;
        for (const Entry& entry :
             std::exchange(entries_, std::vector<Entry>(2 * entries_.size()))) {
            if (entry.code >= 0) {
                find(entry.hash, [](std::int64_t /*code*/) { return false; }) = entry;
            }
        }
    }

private:
    std::vector<Entry> entries_{256};
    int shift_ = std::countl_zero(entries_.size() - 1);
};

// An item is read as words, the last of which may overlap the one before.
template <class Word, bool single>
std::optional<std::vector<std::int64_t>> code_words(Items items, std::span<std::int64_t> codes,
                                                    std::size_t most) {
    const auto word = [&](std::int64_t position, std::size_t offset) {
        Word bits = 0;
        std::memcpy(&bits, items.first + (position * items.stride) + offset, sizeof(Word));
        return std::uint64_t{bits};
    };
    const std::size_t last = single ? 0 : items.item_size - sizeof(Word);
    Codes known;
    std::vector<std::int64_t> examples;
    for (std::int64_t position = 0; position < std::ssize(codes); ++position) {
        std::uint64_t hash = mixed(word(position, last));
        for (std::size_t offset = 0; offset < last; offset += sizeof(Word)) {
            hash = mixed(hash + word(position, offset));
        }
        Codes::Entry& entry = known.find(hash, [&](std::int64_t code) {
            std::uint64_t difference = 0;  // if these words and the hash agree, so does the last
            for (std::size_t offset = 0; offset < last; offset += sizeof(Word)) {
                difference |= word(position, offset) ^ word(examples[code], offset);
            }
            return difference == 0;
        });
        if (entry.code >= 0) [[likely]] {
            codes[position] = entry.code;
            continue;
        }
        if (examples.size() == most) {
            return std::nullopt;
        }
        entry = {hash, codes[position] = std::ssize(examples)};
        examples.push_back(position);
        known.make_room(examples.size());
    }
    return examples;
}

}  // namespace

std::optional<std::vector<std::int64_t>> code_distinct(Items items, std::span<std::int64_t> codes,
                                                       std::size_t most) {
    switch (items.item_size) {
        case 1:
            return code_words<std::uint8_t, true>(items, codes, most);
        case 4:
            return code_words<std::uint32_t, true>(items, codes, most);
        case 8:
            return code_words<std::uint64_t, true>(items, codes, most);
        default:
            return items.item_size < 8 ? code_words<std::uint8_t, false>(items, codes, most)
                                       : code_words<std::uint64_t, false>(items, codes, most);
    }
}

}  // namespace treewright
