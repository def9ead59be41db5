#include "plugins/socket/settings.hpp"

#include <sys/socket.h>

#include <array>
#include <string_view>

#include "platform/kernel_lnet.hpp"
#include "plugins/kit/tunables.hpp"

namespace railyard::socklnd {
namespace {

using kit::integer, kit::number;

constexpr std::array table{
    integer("credits", 256, 1, 1 << 20,
            "Sends in flight on one interface; between Railyard nodes, only if set"),
    integer("peer_credits", 8, 1, 1 << 20,
            "Sends in flight to one peer NID; between Railyard nodes, only if set"),
    integer("conns_per_peer", 0, 0, most_conns_per_peer,
            "Bulk connections each way; 0 is one to a Railyard node, and by link speed to a kernel"),
    integer("conns_per_host", 4096, 3, 1 << 30, "Connections that an interface accepts from one address"),
    kit::text("accept", "secure", "secure|all|none",
              "Who may call; secure lets only a privileged source port claim PID 12345"),
    integer("accept_port", platform::ksocklnd.standard_port, 1, 65535,
            "The port of PID 12345, on the whole net"),
    integer("accept_timeout", 5, 1, 3600, "Seconds that a caller has to say hello"),
    integer("sock_timeout", 50, 0, 86400, "Seconds without progress that close a link to a kernel"),
    integer("keepalive", 30, 0, 86400, "Seconds between NOOPs on an idle link to a kernel; 0 sends none"),
    integer("idle_timeout", 60, 0, 86400,
            "Seconds without a message that close a link between Railyard nodes; 0 is never"),
    integer("min_bulk", 1024, 0, 2 * RY_MTU_BYTES, "The smallest frame, in bytes, for a bulk connection"),
    integer("tx_buffer_size", 0, 0, 1 << 30, "Bytes of a socket's send buffer; 0 leaves it to the system"),
    integer("rx_buffer_size", 0, 0, 1 << 30, "Bytes of a socket's receive buffer; 0 leaves it to the system"),
    integer("tos", -1, -1, 255, "The type of service of all connections; -1 leaves it to the system"),
    integer("priority_tos", -1, -1, 255, "The type of service of a connection for priority messages"),
    kit::boolean("fix_arp", false, "Set the ARP sysctls that cards on one subnet need, until the node stops"),
    kit::text("address_family", "any", "any|ipv4|ipv6",
              "Which address is an interface's NID; any is IPv4 if it has one"),
    kit::boolean("large_nids", false, "Let links between IPv4 NIDs carry routed messages of IPv6 NIDs"),
    kit::text("tls_psk_file", "", nullptr, "Use TLS, with the pre-shared key that `railyard keygen` made"),
    kit::text("tls_cert_file", "", nullptr, "Use TLS, with this certificate for the node's NIDs"),
    kit::text("tls_key_file", "", nullptr, "That certificate's private key"),
    kit::text("tls_ca_file", "", nullptr, "The CAs whose certificates peers may show"),
    kit::peer_timeout,
    kit::peer_buffer_credits,
    // A site's settings may have this. It is taken, with a note.
    integer("nscheds", 0, 0, 1 << 30, "Has no effect in this version"),
};

consteval std::size_t at(std::string_view name) { return kit::index_of(table, name); }

std::uint32_t only_if_set(const ry_setting& setting) {
    return setting.is_set != 0 ? number<std::uint32_t>(setting) : 0;
}

Accept accept_of(std::string_view text) {
    if (text == "all") return Accept::all;
    return text == "none" ? Accept::none : Accept::secure;
}

int family_of(std::string_view text) {
    if (text == "any") return AF_UNSPEC;
    return text == "ipv6" ? AF_INET6 : AF_INET;
}

tls::Files tls_files_of(const ry_setting* values) {
    const auto file = [&](std::size_t index) { return tls::File{table.at(index).name, values[index].text}; };
    return {file(at("tls_psk_file")), file(at("tls_cert_file")), file(at("tls_key_file")),
            file(at("tls_ca_file"))};
}

/// As when a template has left a path out.
void note_tls_flaws(ry_setting* values) {
    const tls::Files files = tls_files_of(values);
    for (std::size_t index = at("tls_psk_file"); index <= at("tls_ca_file"); ++index) {
        if (values[index].is_set != 0)
            values[index].note = files.any() ? files.flaw() : "empty, so there is no TLS";
    }
}

}  // namespace

Settings::Settings(const ry_setting* values)
    : credits{number<std::uint32_t>(values[at("credits")])},
      peer_credits{number<std::uint32_t>(values[at("peer_credits")])},
      extended_credits{only_if_set(values[at("credits")])},
      extended_peer_credits{only_if_set(values[at("peer_credits")])},
      conns_per_peer{number<unsigned>(values[at("conns_per_peer")])},
      conns_per_host{number<std::size_t>(values[at("conns_per_host")])},
      accept{accept_of(values[at("accept")].text)},
      accept_port{number<std::uint16_t>(values[at("accept_port")])},
      accept_timeout{number<std::chrono::seconds>(values[at("accept_timeout")])},
      sock_timeout{number<std::chrono::seconds>(values[at("sock_timeout")])},
      keepalive{number<std::chrono::seconds>(values[at("keepalive")])},
      idle_timeout{number<std::chrono::seconds>(values[at("idle_timeout")])},
      min_bulk{number<std::size_t>(values[at("min_bulk")])},
      tx_buffer_size{number<int>(values[at("tx_buffer_size")])},
      rx_buffer_size{number<int>(values[at("rx_buffer_size")])},
      tos{number<int>(values[at("tos")])},
      priority_tos{number<int>(values[at("priority_tos")])},
      fix_arp{number<bool>(values[at("fix_arp")])},
      address_family{family_of(values[at("address_family")].text)},
      large_nids{number<bool>(values[at("large_nids")])},
      tls_files{tls_files_of(values)} {}

std::span<const ry_tunable> tunables() { return table; }

void tune(ry_setting* values) {
    if (ry_setting& threads = values[at("nscheds")]; threads.is_set != 0)
        threads.note = "has no effect in this version";
    note_tls_flaws(values);
    kit::at_most(values[at("peer_credits")], values[at("credits")].number, "cut to `credits`");
    kit::derive_timeout(values[at("sock_timeout")]);
}

}  // namespace railyard::socklnd
