#include "services/lst/pattern.hpp"

#include <algorithm>
#include <cstring>

namespace railyard::lst {
namespace {

constexpr std::size_t word_bytes = sizeof(std::uint64_t);
using Word = std::array<std::uint8_t, word_bytes>;

Word pattern_word(wire::ByteOrder order) {
    Word word{};
    wire::store(word.data(), std::uint64_t{0xeeb0eeb1eeb2eeb3}, order);
    return word;
}

template <typename Byte>
std::span<Byte> whole_words(std::span<Byte> data) {
    return data.first(data.size() / word_bytes * word_bytes);
}

}  // namespace

void fill_with_pattern(std::span<std::byte> data, wire::ByteOrder order) {
    const Word word = pattern_word(order);
    for (std::size_t at = 0; at + word_bytes <= data.size(); at += word_bytes)
        std::memcpy(&data[at], word.data(), word_bytes);
}

void poison(std::span<std::byte> sink, Check check) {
    sink = whole_words(sink);
    if (check == Check::none || sink.empty()) return;
    std::memset(sink.data(), 0, check == Check::full ? sink.size() : word_bytes);
    std::memset(sink.last(word_bytes).data(), 0, word_bytes);
}

bool has_pattern(std::span<const std::byte> data, Check check, wire::ByteOrder order) {
    data = whole_words(data);
    if (check == Check::none || data.empty()) return true;
    const Word word = pattern_word(order);
    if (std::memcmp(data.data(), word.data(), word_bytes) != 0) return false;
    if (check == Check::simple)
        return std::memcmp(data.last(word_bytes).data(), word.data(), word_bytes) == 0;
    // Each word equals the one before it.
    return std::memcmp(data.data(), data.subspan(word_bytes).data(), data.size() - word_bytes) == 0;
}

}  // namespace railyard::lst
