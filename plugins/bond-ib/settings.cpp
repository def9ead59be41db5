#include "plugins/bond-ib/settings.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <net/if.h>

#include <algorithm>
#include <array>

#include "plugins/kit/tunables.hpp"
#include "railyard/error.hpp"
#include "wire/number_text.hpp"

namespace railyard::bond {
namespace {

constexpr std::int64_t an_hour_ms = 3'600'000;

constexpr std::array key_table{
    ry_tunable{"slaves", RY_NAMES, 0, 0, 0, "", nullptr, "The devices, in the order in which they are tried"},
    kit::text("primary", "", nullptr, "The slave to prefer"),
    kit::text(
        "primary_reselect", "always", "always|better|failure",
        "When a primary that has come back is used: at once, if it is faster, or if the active one fails"),
    kit::integer("miimon_ms", 100, 0, an_hour_ms,
                 "How often to ask for the carrier, besides its events; 0 is never"),
    kit::integer("updelay_ms", 0, 0, an_hour_ms, "How long a carrier must be back before it counts"),
    kit::integer("downdelay_ms", 0, 0, an_hour_ms, "How long a carrier must be lost before it counts"),
    kit::text("address", "", nullptr, "IPv4, with its prefix, for a bond that Railyard runs"),
};

consteval std::size_t at(std::string_view name) { return kit::index_of(key_table, name); }

[[noreturn]] void refuse(std::string cause, std::string cure) {
    throw Failure{{Errc::bad_config, std::move(cause), std::move(cure)}};
}

bool is_device_name(std::string_view name) {
    return !name.empty() && name.size() < IFNAMSIZ &&
           std::ranges::none_of(
               name,
               [](char letter) {
                   return static_cast<unsigned char>(letter) <= ' ' || letter == ':' || letter == '/';
               });
}

std::vector<std::string> read_slaves(const std::string& bond, std::string_view names) {
    std::vector<std::string> slaves;
    while (!names.empty()) {
        const std::string slave{names.substr(0, names.find(','))};
        names.remove_prefix(std::min(slave.size() + 1, names.size()));
        if (!is_device_name(slave) || slave == bond) {
            refuse(fmt::format("bond '{}' cannot have '{}' as a slave", bond, slave),
                   "name its devices as `ip link` shows them, with no alias");
        }
        if (std::ranges::count(slaves, slave) != 0)
            refuse(fmt::format("bond '{}' lists the slave '{}' twice", bond, slave), "list it once");
        if (slaves.size() == most_slaves) {
            refuse(fmt::format("bond '{}' has more than the limit of {} slaves", bond, most_slaves),
                   "use fewer, or list the devices on a net as rails");
        }
        slaves.push_back(slave);
    }
    return slaves;
}

std::optional<Subnet> parse_subnet(const std::string& text) {
    const std::size_t slash = text.find('/');
    std::array<std::uint8_t, 4> bytes{};
    if (slash == std::string::npos || ::inet_pton(AF_INET, text.substr(0, slash).c_str(), bytes.data()) != 1)
        return std::nullopt;
    const unsigned bits = wire::number_from<unsigned>(text.substr(slash + 1)).value_or(0);
    const bool is_unicast = bytes[0] != 0 && bytes[0] != 127 && bytes[0] < 224;
    if (bits == 0 || bits > 31 || !is_unicast) return std::nullopt;
    std::uint32_t number = 0;
    for (const std::uint8_t byte : bytes) number = number << 8U | byte;
    const std::uint32_t host_bits = UINT32_MAX >> bits;
    if (bits < 31 && ((number & host_bits) == 0 || (number & host_bits) == host_bits)) return std::nullopt;
    return Subnet{platform::IpAddress{bytes}, bits};
}

}  // namespace

Settings Settings::read(const std::string& name, const ry_setting* entry) {
    using Milliseconds = std::chrono::milliseconds;
    Settings settings{.slaves = read_slaves(name, entry[at("slaves")].text),
                      .miimon = kit::number<Milliseconds>(entry[at("miimon_ms")]),
                      .updelay = kit::number<Milliseconds>(entry[at("updelay_ms")]),
                      .downdelay = kit::number<Milliseconds>(entry[at("downdelay_ms")])};

    const std::string_view reselect = entry[at("primary_reselect")].text;
    if (reselect != "always") settings.reselect = reselect == "better" ? Reselect::better : Reselect::failure;

    if (const std::string primary = entry[at("primary")].text; !primary.empty()) {
        const auto found = std::ranges::find(settings.slaves, primary);
        if (found == settings.slaves.end()) {
            refuse(
                fmt::format("the `primary` of bond '{}' is '{}', which is none of its slaves", name, primary),
                settings.slaves.empty() ? "add `slaves`" : "use one of " + join(settings.slaves));
        }
        settings.primary = static_cast<SlaveIndex>(found - settings.slaves.begin());
    }

    const std::string address = entry[at("address")].text;
    if (address.empty()) return settings;
    settings.subnet = parse_subnet(address);
    if (!settings.subnet) {
        refuse(
            fmt::format("the `address` of bond '{}' is '{}', which is not a host's IPv4 address and prefix",
                        name, address),
            "write it as in address = \"198.18.4.11/24\"; for IPv6, use the kernel's bonding driver");
    }
    if (settings.slaves.empty())
        refuse(fmt::format("bond '{}' has no `slaves`", name), R"(add them, as in slaves = ["ib0", "ib1"])");
    return settings;
}

std::span<const ry_tunable> keys() { return key_table; }

std::string join(std::span<const std::string> names) {
    std::string text;
    for (const std::string& name : names) text += (text.empty() ? "" : ", ") + name;
    return text;
}

}  // namespace railyard::bond
