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

    // The entry with this hash whose code matches, or else a new one that has no code yet.
    template <class Matches>
    Entry& find(std::uint64_t hash, const Matches& matches) {
        std::size_t at = hash >> shift_;
        while (entries_[at].code >= 0 &&
               (entries_[at].hash != hash || !matches(entries_[at].code))) {
            at = (at + 1) & (entries_.size() - 1);
        }
        entries_[at].hash = hash;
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

// find(known, position, examples) gives the entry of that item.
template <class Find>
std::optional<std::vector<std::int64_t>> code_each(std::span<std::int64_t> codes, std::size_t most,
                                                   const Find& find) {
    Codes known;
    std::vector<std::int64_t> examples;
    for (std::int64_t position = 0; position < std::ssize(codes); ++position) {
        Codes::Entry& entry = find(known, position, examples);
        if (entry.code >= 0) [[likely]] {
            codes[position] = entry.code;
            continue;
        }
        if (examples.size() == most) {
            return std::nullopt;
        }
        entry.code = codes[position] = std::ssize(examples);
        examples.push_back(position);
        known.make_room(examples.size());
    }
    return examples;
}

template <class Word>
std::uint64_t word_at(const void* bytes, std::size_t offset) {
    Word bits = 0;
    std::memcpy(&bits, static_cast<const std::byte*>(bytes) + offset, sizeof(Word));
    return bits;
}

// Bytes are read as words, the last of which may overlap the one before.
template <class Word>
std::uint64_t hash_words(const void* bytes, std::size_t size) {
    const std::size_t last = size - sizeof(Word);
    std::uint64_t hash = mixed(word_at<Word>(bytes, last));
    for (std::size_t offset = 0; offset < last; offset += sizeof(Word)) {
        hash = mixed(hash + word_at<Word>(bytes, offset));
    }
    return hash;
}

template <class Word, bool single>
std::optional<std::vector<std::int64_t>> code_words(Items items, std::span<std::int64_t> codes,
                                                    std::size_t most) {
    const std::size_t size = single ? sizeof(Word) : items.item_size;
    return code_each(
        codes, most, [=](Codes& known, std::int64_t position, const auto& examples) -> auto& {
            const std::byte* item = items.first + (position * items.stride);
            return known.find(hash_words<Word>(item, size), [&](std::int64_t code) {
                return single ||
                       std::memcmp(item, items.first + (examples[code] * items.stride), size) == 0;
            });
        });
}

// For fewer than 8 bytes, different texts have different hashes.
std::uint64_t hash_text(std::string_view text) {
    const std::size_t size = text.size();
    if (size >= 8) {
        return hash_words<std::uint64_t>(text.data(), size) + size;
    }
    std::uint64_t bits = size;
    for (const char byte : text) {
        bits = (bits << 8) | static_cast<unsigned char>(byte);
    }
    return mixed(bits);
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

std::optional<std::vector<std::int64_t>> code_distinct(const TextAt& text_at,
                                                       std::span<std::int64_t> codes,
                                                       std::size_t most) {
    std::vector<std::string_view> texts;  // of each code
    return code_each(codes, most,
                     [&](Codes& known, std::int64_t position, const auto& /*examples*/) -> auto& {
                         const std::string_view text = text_at(position);
                         Codes::Entry& entry = known.find(hash_text(text), [&](std::int64_t code) {
                             return text.size() == texts[code].size() &&
                                    (text.size() < 8 || text == texts[code]);
                         });
                         if (entry.code < 0) {
                             texts.push_back(text);
                         }
                         return entry;
                     });
}

}  // namespace treewright
