// LNet's ranges of numbers, nets and NIDs. They are matched as they are written, never by listing them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "railyard/address.hpp"

namespace railyard::wire {

/// Cuts the text at each of `marks` outside brackets.
[[nodiscard]] std::vector<std::string_view> split_ranges(std::string_view text, std::string_view marks);

/// `7`, `*` or `[1,4-6,10-20/5]`.
class NumberRange {
public:
    /// `*` stands for 0 to `most`, and a larger number is refused.
    [[nodiscard]] static Result<NumberRange> parse(std::string_view text, std::uint32_t most);

    [[nodiscard]] bool contains(std::uint32_t number) const;
    /// Of list().
    [[nodiscard]] std::uint64_t size() const;
    /// In the order written, with any repeats.
    [[nodiscard]] std::vector<std::uint32_t> list() const;
    friend bool operator==(const NumberRange&, const NumberRange&) = default;

private:
    struct Run {
        std::uint32_t first = 0;
        std::uint32_t last = 0;
        std::uint32_t step = 1;
        friend bool operator==(const Run&, const Run&) = default;
    };

    std::vector<Run> runs_;
};

/// Whole nets, such as `tcp` or `o2ib[1-3]`, or NIDs, such as `198.18.[0-3].*@tcp1`, `2001:2::/48@tcp` or
/// `*@kfi`. Blanks separate several of one kind.
class NidRange {
public:
    [[nodiscard]] static Result<NidRange> parse(std::string_view text, NetTypes added = {});

    [[nodiscard]] bool names_nets() const { return names_nets_; }
    /// Whether it names that net, or NIDs on it.
    [[nodiscard]] bool touches(Net net) const;
    /// A net contains all its NIDs.
    [[nodiscard]] bool contains(const Nid& nid) const;

    /// The leftmost number changes slowest. Nothing, if they are more than `most`.
    [[nodiscard]] std::optional<std::vector<Net>> list_nets(std::size_t most) const;
    /// The same. Nothing too for a subnet or a `*`, which cannot mean that each NID exists.
    [[nodiscard]] std::optional<std::vector<Nid>> list_nids(std::size_t most) const;

    /// As it was written.
    [[nodiscard]] const std::string& text() const { return text_; }
    friend bool operator==(const NidRange& a, const NidRange& b) {
        return a.names_nets_ == b.names_nets_ && a.terms_ == b.terms_;
    }

private:
    /// With neither `parts` nor `subnet`, it has every address.
    struct Term {
        std::uint8_t type = 0;
        NumberRange net_numbers{};
        std::vector<NumberRange> parts{};    ///< Four of an IPv4 address, or one number.
        std::vector<std::uint8_t> subnet{};  ///< An IP address, of which `prefix_bits` count.
        unsigned prefix_bits = 0;

        [[nodiscard]] static Term parse(std::string_view text, NetTypes added);
        void read_ip_addresses(std::string_view text);
        [[nodiscard]] bool touches(Net net) const;
        [[nodiscard]] bool contains(const Nid& nid) const;
        friend bool operator==(const Term&, const Term&) = default;
    };

    std::string text_;
    bool names_nets_ = false;
    std::vector<Term> terms_;
};

}  // namespace railyard::wire
