// Nets, NIDs and addresses, to and from what people type.
#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "wire/blanks.hpp"
#include "wire/nid.hpp"
#include "wire/number_text.hpp"

namespace railyard {
namespace {

template <typename Test>
const NetType* find_type(NetTypes added, const Test& test) {
    for (const NetTypes types : {wire::assigned_net_types(), added}) {
        if (const auto found = std::ranges::find_if(types, test); found != types.end()) return &*found;
    }
    return nullptr;
}

std::string type_names(NetTypes added) {
    std::string names;
    find_type(added, [&](const NetType& type) {
        if (wire::find_net_type({type.number}, added) == &type)
            names += (names.empty() ? "" : ", ") + type.name;
        return false;
    });
    return names;
}

Error invalid(std::string cause, std::string cure) {
    return {Errc::invalid_argument, std::move(cause), std::move(cure)};
}

std::optional<Nid> ip_nid(Net net, const std::string& text) {
    std::array<std::uint8_t, 16> address{};
    if (text.find('\0') != std::string::npos) return std::nullopt;
    if (inet_pton(AF_INET, text.c_str(), address.data()) == 1) return Nid{net, std::span{address}.first(4)};
    if (inet_pton(AF_INET6, text.c_str(), address.data()) == 1) return Nid{net, address};
    return std::nullopt;
}

}  // namespace

const NetType* wire::find_net_type(Net net, NetTypes added) {
    return find_type(added, [&](const NetType& type) { return type.number == net.type; });
}

Result<Net> Net::parse(std::string_view text, NetTypes added) {
    const std::string_view name = text.substr(0, text.find_last_not_of("0123456789") + 1);
    const NetType* type = find_type(added, [&](const NetType& known) { return known.name == name; });
    if (type == nullptr) {
        return invalid(fmt::format("'{}' is an unknown net type", text),
                       fmt::format("use one of {}, with an optional number", type_names(added)));
    }
    const std::string_view digits = text.substr(name.size());
    const auto net_number = digits.empty() ? std::uint16_t{0} : wire::number_from<std::uint16_t>(digits);
    if (!net_number) {
        return invalid(fmt::format("the number of net '{}' is too large", text), "use 0 to 65535");
    }
    if (type->number == wire::loopback_type && *net_number != 0) {
        return invalid(fmt::format("'{}': the loopback net has no number", text), "write lo");
    }
    return Net{type->number, *net_number};
}

std::string Net::to_string(NetTypes added) const {
    const NetType* known = wire::find_net_type(*this, added);
    if (known == nullptr) return fmt::format("<{}:{}>", type, number);
    return number == 0 ? known->name : fmt::format("{}{}", known->name, number);
}

Result<Nid> Nid::parse(std::string_view text, NetTypes added) {
    const std::size_t at = text.find('@');
    const std::string_view host = text.substr(0, at);
    const auto on =
        at == std::string_view::npos ? Net{wire::tcp_type} : Net::parse(text.substr(at + 1), added);
    if (!on) return invalid(fmt::format("'{}' is not a NID: {}", text, on.error().cause), on.error().cure);

    if (wire::find_net_type(*on, added)->has_ip_addresses) {
        if (const auto nid = ip_nid(*on, std::string{host})) return *nid;
        return invalid(
            fmt::format("'{}' is not a NID: '{}' is not an IP address", text, host),
            fmt::format(
                fmt::runtime(std::ranges::count(host, ':') > 1
                                 ? "write ADDRESS@NET with no brackets, port or zone, such as 2001:2::2@{}"
                                 : "write ADDRESS@NET, such as 198.18.0.2@{}"),
                on->to_string(added)));
    }
    const auto number = host.starts_with("0x") ? wire::number_from<std::uint32_t>(host.substr(2), 16)
                                               : wire::number_from<std::uint32_t>(host);
    if (on->type == wire::loopback_type && number != 0U) {
        return invalid(fmt::format("'{}' is not a NID: the loopback net has one address", text),
                       "write 0@lo");
    }
    if (number) return Nid{*on, *number};
    return invalid(fmt::format("'{}' is not a NID: '{}' is not a 32-bit number", text, host),
                   fmt::format("write NUMBER@NET, such as 24@{}", on->to_string(added)));
}

std::string Nid::to_string(NetTypes added) const {
    if (net().type == 0xff) return "<?>";
    const NetType* type = wire::find_net_type(net(), added);
    if (bytes_[0] == 0 && (type == nullptr || !type->has_ip_addresses)) {
        const auto number = wire::load<std::uint32_t>(&bytes_[4], wire::ByteOrder::big);
        return fmt::format("{}@{}", number, net().to_string(added));
    }
    std::array<char, INET6_ADDRSTRLEN> text{};
    inet_ntop(bytes_[0] == 0 ? AF_INET : AF_INET6, &bytes_[4], text.data(), text.size());
    return fmt::format("{}@{}", text.data(), net().to_string(added));
}

std::string PeerId::to_string(NetTypes added) const { return Address{pid, {nid}}.to_string(added); }

Result<Address> Address::parse(std::string_view text, NetTypes added) {
    Address address;
    std::string_view rest = wire::trimmed(text);
    const std::size_t dash = rest.find_first_not_of("0123456789");
    if (dash != std::string_view::npos && rest[dash] == '-') {
        const auto number = wire::number_from<std::uint32_t>(rest.substr(0, dash));
        if (!number || *number == 0) {
            return invalid(fmt::format("'{}' does not start with a valid PID", text),
                           "write [PID-]NID[,NID...], with the PID that the peer printed when it started");
        }
        address.pid = Pid{*number};
        rest.remove_prefix(dash + 1);
    }
    for (bool more = true; more;) {
        const std::size_t comma = rest.find(',');
        const auto nid = Nid::parse(wire::trimmed(rest.substr(0, comma)), added);
        if (!nid) return nid.error();
        if (std::ranges::find(address.nids, *nid) == address.nids.end()) address.nids.push_back(*nid);
        more = comma != std::string_view::npos;
        rest.remove_prefix(more ? comma + 1 : 0);
    }
    return address;
}

std::string Address::to_string(NetTypes added) const {
    std::string text = pid == Pid::lustre ? "" : fmt::format("{}-", static_cast<std::uint32_t>(pid));
    for (const Nid& nid : nids) text += (&nid == nids.data() ? "" : ",") + nid.to_string(added);
    return text;
}

}  // namespace railyard
