#include "conf/host_names.hpp"

#include <algorithm>

#include "wire/nid.hpp"
#include "wire/nid_range.hpp"

namespace railyard::conf {
namespace {

constexpr std::size_t longest_host_name = 254;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// A mistyped address is none: the resolver would take 198.18.1 or 0x7f for one, or ask a server about it.
bool is_host_name(std::string_view text) {
    const auto is_allowed = [](char letter) {
        return is_digit(letter) || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
               letter == '-' || letter == '_' || letter == '.';
    };
    if (text.size() > longest_host_name || !std::ranges::all_of(text, is_allowed)) return false;
    if (text.ends_with('.')) text.remove_suffix(1);
    const std::string_view last = text.substr(text.rfind('.') + 1);
    return !std::ranges::all_of(last, is_digit) && !last.starts_with("0x") && !last.starts_with("0X");
}

}  // namespace

Result<std::vector<std::string>> HostNames::spell_nid(std::string_view text) const {
    const std::size_t at = std::min(text.find('@'), text.size());
    const std::string host{text.substr(0, at)};
    const std::string_view nets = at == text.size() ? "tcp" : text.substr(at + 1);
    const auto net = Net::parse(nets.substr(0, nets.find_first_of("[*")), types_);
    // A net's name where a NID belongs is a mistake, and no host's.
    if (at == text.size() && Net::parse(text, types_)) return std::vector{host};
    if (!net || !wire::find_net_type(*net, types_)->has_ip_addresses || !is_host_name(host)) {
        return std::vector{std::string{text}};
    }
    if (!lookup_) {
        return Error{Errc::invalid_argument, "host '" + host + "' cannot be looked up here",
                     "write its address"};
    }
    auto nids = lookup_(host);
    if (!nids) return nids;
    for (std::string& nid : *nids) nid.append("@").append(nets);
    return nids;
}

Result<std::string> HostNames::spell_all(std::string_view text, std::string_view marks) const {
    std::string spelled;
    for (const std::string_view word : wire::split_ranges(text, marks)) {
        const auto nids = spell_nid(word);
        if (!nids) return nids.error();
        for (const std::string& nid : *nids) spelled += &nid == nids->data() ? nid : marks.front() + nid;
        text.remove_prefix(word.size());
        if (text.empty()) break;
        spelled += text.front();
        text.remove_prefix(1);
    }
    return spelled;
}

Result<std::string> HostNames::spell_list(std::string_view text) const { return spell_all(text, " \t\r\n"); }

Result<Address> HostNames::parse_address(std::string_view text) const {
    const std::size_t dash = text.find_first_not_of("0123456789", text.find_first_not_of(" \t\r\n"));
    const std::size_t start = dash != std::string_view::npos && text[dash] == '-' ? dash + 1 : 0;
    const auto nids = spell_all(text.substr(start), ", \t\r\n");
    if (!nids) return nids.error();
    return Address::parse(std::string{text.substr(0, start)} + *nids, types_);
}

}  // namespace railyard::conf
