#include "wire/nid_range.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "wire/blanks.hpp"
#include "wire/nid.hpp"
#include "wire/number_text.hpp"

namespace railyard::wire {
namespace {

constexpr auto npos = std::string_view::npos;

[[noreturn]] void refuse(std::string cause, std::string cure) {
    throw Failure{{Errc::invalid_argument, std::move(cause), std::move(cure)}};
}

std::uint32_t number_in(std::string_view text, std::uint32_t most) {
    text = trimmed(text);
    const auto number = text.starts_with("0x") ? number_from<std::uint32_t>(text.substr(2), 16)
                                               : number_from<std::uint32_t>(text);
    if (!number || *number > most) {
        refuse(fmt::format("'{}' is not a number from 0 to {}", text, most),
               "write a number, *, or a list in brackets such as [1,4-6,10-20/5]");
    }
    return *number;
}

/// Each part is one more byte of an address. None, if they are more than `most`.
std::vector<std::uint32_t> combine(const std::vector<NumberRange>& parts, std::size_t most) {
    std::vector<std::uint32_t> addresses{0};
    for (const NumberRange& part : parts) {
        if (part.size() > most / addresses.size()) return {};
        std::vector<std::uint32_t> longer;
        for (const std::uint32_t start : addresses) {
            for (const std::uint32_t number : part.list()) longer.push_back(start << 8U | number);
        }
        addresses = std::move(longer);
    }
    return addresses;
}

}  // namespace

std::vector<std::string_view> split_ranges(std::string_view text, std::string_view marks) {
    std::vector<std::string_view> pieces;
    std::size_t start = 0;
    bool in_brackets = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        in_brackets = text[at] == '[' || (in_brackets && text[at] != ']');
        if (in_brackets || marks.find(text[at]) == npos) continue;
        pieces.push_back(text.substr(start, at - start));
        start = at + 1;
    }
    pieces.push_back(text.substr(start));
    return pieces;
}

Result<NumberRange> NumberRange::parse(std::string_view text, std::uint32_t most) try {
    NumberRange range;
    if (text == "*") {
        range.runs_.push_back({0, most});
    } else if (!text.starts_with('[') || !text.ends_with(']')) {
        const std::uint32_t only = number_in(text, most);
        range.runs_.push_back({only, only});
    } else {
        for (const std::string_view item : split_ranges(text.substr(1, text.size() - 2), ",")) {
            if (trimmed(item) == "*") return parse("*", most);
            const std::size_t dash = item.find('-');
            const std::size_t slash = item.find('/', dash);
            Run run{number_in(item.substr(0, dash), most)};
            run.last = dash == npos ? run.first : number_in(item.substr(dash + 1, slash - dash - 1), most);
            if (slash != npos) run.step = number_in(item.substr(slash + 1), most);
            if (run.last < run.first) {
                refuse(fmt::format("the range {} runs backwards", text), "write the lower number first");
            }
            if (run.step == 0) refuse(fmt::format("the range {} has a step of 0", text), "use 1 or more");
            range.runs_.push_back(run);
        }
    }
    return range;
} catch (const Failure& failure) {
    return failure.error();
}

bool NumberRange::contains(std::uint32_t number) const {
    return std::ranges::any_of(runs_, [number](const Run& run) {
        return number >= run.first && number <= run.last && (number - run.first) % run.step == 0;
    });
}

std::uint64_t NumberRange::size() const {
    std::uint64_t count = 0;
    for (const Run& run : runs_) count += std::uint64_t{1} + (run.last - run.first) / run.step;
    return count;
}

std::vector<std::uint32_t> NumberRange::list() const {
    std::vector<std::uint32_t> numbers;
    for (const Run& run : runs_) {
        for (std::uint64_t number = run.first; number <= run.last; number += run.step) {
            numbers.push_back(static_cast<std::uint32_t>(number));
        }
    }
    return numbers;
}

NidRange::Term NidRange::Term::parse(std::string_view text, NetTypes added) {
    const std::size_t at = text.find('@');
    const std::string_view nets = at == npos ? text : text.substr(at + 1);
    const std::size_t bracket = nets.find_first_of("[*");
    const auto net = Net::parse(nets.substr(0, bracket), added);
    if (!net) refuse(net.error().cause, net.error().cure + (at == npos ? "; a NID is ADDRESS@NET" : ""));
    const NetType& type = *find_net_type(*net, added);
    if (bracket != npos && nets.substr(0, bracket) != type.name) {
        refuse(fmt::format("net '{}' has both a number and a range", nets),
               fmt::format("put all numbers in the brackets, as in {}[1,10-12]", type.name));
    }
    const std::string numbers{bracket == npos ? std::to_string(net->number) : nets.substr(bracket)};
    Term term{net->type, NumberRange::parse(numbers, std::numeric_limits<std::uint16_t>::max()).value()};

    const std::string_view addresses = at == npos ? "*" : text.substr(0, at);
    if (addresses == "*") return term;
    if (type.has_ip_addresses) {
        term.read_ip_addresses(addresses);
    } else {
        term.parts.push_back(
            NumberRange::parse(addresses, std::numeric_limits<std::uint32_t>::max()).value());
    }
    return term;
}

void NidRange::Term::read_ip_addresses(std::string_view text) {
    const std::vector<std::string_view> halves = split_ranges(text, "/");
    const std::vector<std::string_view> octets = split_ranges(text, ".");
    if (halves.size() == 1 && octets.size() == 4 && text.find(':') == npos) {
        for (const std::string_view octet : octets) parts.push_back(NumberRange::parse(octet, 255).value());
        return;
    }
    const auto base = Nid::parse(halves[0]);
    if (!base || halves.size() > 2) {
        refuse(fmt::format("'{}' is not a range of IP addresses", text),
               "write four parts, as in 198.18.[0-3].*, or a subnet, as in 198.18.0.0/24 or 2001:2::/48");
    }
    subnet.assign(base->address().begin(), base->address().end());
    prefix_bits = static_cast<unsigned>(8 * subnet.size());
    if (halves.size() == 1) return;
    const auto length = NumberRange::parse(halves[1], prefix_bits);
    if (!length || length->size() != 1) {
        refuse(fmt::format("'{}' is not the length of a prefix", halves[1]),
               fmt::format("use 0 to {}", prefix_bits));
    }
    prefix_bits = length->list().front();
}

bool NidRange::Term::touches(Net net) const { return net.type == type && net_numbers.contains(net.number); }

bool NidRange::Term::contains(const Nid& nid) const {
    if (!touches(nid.net())) return false;
    if (!subnet.empty()) return same_subnet(nid, Nid{nid.net(), subnet}, prefix_bits);
    if (parts.empty()) return true;
    const auto address = nid.address();
    if (address.size() != 4) return false;
    if (parts.size() == 1) return parts[0].contains(load<std::uint32_t>(address.data(), ByteOrder::big));
    return std::ranges::equal(parts, address, &NumberRange::contains);
}

Result<NidRange> NidRange::parse(std::string_view text, NetTypes added) try {
    NidRange range;
    range.text_ = text;
    range.names_nets_ = text.find('@') == npos;
    for (const std::string_view word : split_ranges(text, blanks)) {
        if (word.empty()) continue;
        range.terms_.push_back(Term::parse(word, added));
        if (range.names_nets_ != (word.find('@') == npos)) {
            refuse(fmt::format("'{}' is a net among NIDs", word), fmt::format("write *@{}", word));
        }
    }
    if (range.terms_.empty())
        refuse("it is empty", "name a net, such as tcp, or NIDs, such as 198.18.0.*@tcp");
    return range;
} catch (const Failure& failure) {
    return failure.error();
}

bool NidRange::touches(Net net) const {
    return std::ranges::any_of(terms_, [&](const Term& term) { return term.touches(net); });
}

bool NidRange::contains(const Nid& nid) const {
    return std::ranges::any_of(terms_, [&](const Term& term) { return term.contains(nid); });
}

std::optional<std::vector<Net>> NidRange::list_nets(std::size_t most) const {
    std::vector<Net> nets;
    for (const Term& term : terms_) {
        if (term.net_numbers.size() > most - nets.size()) return std::nullopt;
        for (const std::uint32_t number : term.net_numbers.list()) {
            nets.push_back({term.type, static_cast<std::uint16_t>(number)});
        }
    }
    return nets;
}

std::optional<std::vector<Nid>> NidRange::list_nids(std::size_t most) const {
    if (names_nets_ || text_.find('*') != npos) return std::nullopt;
    std::vector<Nid> nids;
    for (const Term& term : terms_) {
        if (term.prefix_bits != 8 * term.subnet.size()) return std::nullopt;
        const std::vector<std::uint32_t> addresses = combine(term.parts, most);
        if (addresses.empty() || term.net_numbers.size() > (most - nids.size()) / addresses.size())
            return std::nullopt;
        for (const std::uint32_t address : addresses) {
            for (const std::uint32_t number : term.net_numbers.list()) {
                const Net net{term.type, static_cast<std::uint16_t>(number)};
                nids.push_back(term.subnet.empty() ? Nid{net, address} : Nid{net, term.subnet});
            }
        }
    }
    return nids;
}

}  // namespace railyard::wire
