// What a node says of itself in the answer to a ping, and in a push.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "railyard/address.hpp"
#include "railyard/units.hpp"
#include "wire/extension.hpp"

namespace railyard::wire {

inline constexpr std::uint32_t ping_portal = 0;
inline constexpr std::uint64_t ping_match_bits = 0x8000000000000000;

/// Follows the ping buffer between Railyard nodes. A kernel ignores it.
struct Trailer {
    static constexpr std::uint8_t version = 1;

    std::uint8_t lowest_version = version;
    std::uint8_t highest_version = version;
    bool slicing = true;
    bool atomics = true;
    bool never_dial = false;
    Incarnation mine = Incarnation::any;
    Incarnation yours = Incarnation::any;
    Tag tag = Tag::none;
    std::uint32_t window = 0;
    std::uint32_t transfers = 0;
    Duration hold_time{};

    [[nodiscard]] bool shares_a_version() const {
        return lowest_version <= version && version <= highest_version;
    }
    friend bool operator==(const Trailer&, const Trailer&) = default;
};

struct PingBuffer {
    struct Entry {
        Nid nid;
        bool is_up = true;
        friend bool operator==(const Entry&, const Entry&) = default;
    };

    Pid pid = Pid::lustre;
    std::uint32_t sequence = 1;  ///< Rises when a NID comes or goes, but not when its status changes.
    bool routes = false;
    bool multi_rail = true;
    bool discovery = true;
    bool primary_is_large = false;
    std::vector<Entry> entries{};  ///< Without 0@lo. Those that fit 64 bits come first.
    std::optional<Trailer> trailer{};

    /// Adds a NID in its place. The first that is added is the primary.
    void add(const Entry& entry);
    /// The NIDs, the primary first.
    [[nodiscard]] Address address() const;
    [[nodiscard]] bool lists(const Nid& nid) const;

    [[nodiscard]] std::vector<std::uint8_t> encode() const;
    /// Takes either byte order. Nothing, if it is invalid or cut short.
    [[nodiscard]] static std::optional<PingBuffer> decode(std::span<const std::uint8_t> bytes);
    friend bool operator==(const PingBuffer&, const PingBuffer&) = default;
};

}  // namespace railyard::wire
