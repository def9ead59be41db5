#include "plugins/o2ib/settings.hpp"

#include <array>
#include <bit>
#include <string_view>

#include "platform/kernel_lnet.hpp"
#include "plugins/kit/ip_net.hpp"
#include "plugins/kit/tunables.hpp"

namespace railyard::o2ib {
namespace {

using kit::at_least, kit::at_most, kit::boolean, kit::change, kit::integer, kit::number;

constexpr std::int64_t large = 1 << 20;

constexpr std::array table{
    integer("credits", 256, 1, large, "Sends in flight on one interface"),
    integer("peer_credits", 8, 0, large, "Sends in flight to one peer NID, and the queue depth to ask for"),
    integer("peer_credits_hiw", 0, 0, large, "Credits owed that are returned in a message of their own"),
    integer("concurrent_sends", 0, 0, large, "Sends posted on one connection; 0 is `peer_credits`"),
    integer("conns_per_peer", 1, 0, 127, "Queue pairs to open to a peer NID"),
    integer("service", platform::ko2iblnd.standard_port, 1, 65535, "The port of PID 12345, on the whole net"),
    integer("timeout", 50, 0, 86400, "Seconds that a message may take before its connection is closed"),
    integer("connect_timeout", 5, 1, 3600, "Seconds for each step of making a connection"),
    integer("keepalive", 100, 0, 86400, "Idle seconds after which a NOOP is sent; 0 is never"),
    integer("retry_count", 5, 0, 7, "Times that the adapter repeats an unacknowledged packet"),
    integer("rnr_retry_count", 6, 0, 7, "Times that the peer repeats a send that found no buffer"),
    integer("wrq_sge", 8, 1, 256, "Scatter entries of one work request, if the adapter has that many"),
    integer("tos", -1, -1, 255, "The type of service of all connections; -1 leaves it to the system"),
    boolean("use_privileged_port", true, "Call from a port below 1024 if either PID is 12345 and we may"),
    boolean("require_privileged_port", false, "Let only a port below 1024 claim PID 12345"),
    boolean("dev_failover", true, "Follow the interface's address when a bond moves it to another adapter"),
    boolean("memory_windows", true, "Bind a window for each transfer; false registers memory for each"),
    integer("rdma_reads", 0, 0, 255, "RDMA reads outstanding between Railyard nodes that both set it"),
    integer("shared_receives", 0, 0, large, "Buffers of 4 KiB in one receive queue for all peers; 0 is off"),
    integer("priority_tos", -1, -1, 255, "The type of service of a connection for priority messages"),
    integer("priority_sl", -1, -1, 15, "The service level of a connection for priority messages"),
    integer("error_threshold", 100, 0, large,
            "Port errors in a second that make its paths suspect; 0 is off"),
    kit::peer_timeout,
    kit::peer_buffer_credits,
    integer("map_on_demand", 1, 0, large, "No effect: a descriptor always has one fragment"),
    integer("ib_mtu", 0, 0, 4096, "No effect: both ends take the path MTU from the route"),
    integer("fmr_pool_size", 512, 0, large, "No effect: memory windows are made as they are needed"),
    integer("fmr_flush_trigger", 384, 0, large, "No effect: a key is revoked as soon as its transfer ends"),
    integer("fmr_cache", 1, 0, 1, "No effect: registrations are never cached by address"),
    integer("ntx", 512, 0, large, "No effect: send buffers are made as they are needed"),
    integer("nscheds", 0, 0, large, "No effect: the node's loop polls the adapter"),
    integer("cksum", 0, 0, 1, "No effect: checksums are checked, but never sent"),
};

consteval std::size_t at(std::string_view name) { return kit::index_of(table, name); }

std::optional<std::uint8_t> unless_negative(const ry_setting& setting) {
    return setting.number < 0 ? std::nullopt : std::optional{number<std::uint8_t>(setting)};
}

}  // namespace

Settings::Settings(const ry_setting* values)
    : credits{number<unsigned>(values[at("credits")])},
      peer_credits{number<unsigned>(values[at("peer_credits")])},
      peer_credits_hiw{number<unsigned>(values[at("peer_credits_hiw")])},
      concurrent_sends{number<unsigned>(values[at("concurrent_sends")])},
      conns_per_peer{number<unsigned>(values[at("conns_per_peer")])},
      service{number<std::uint16_t>(values[at("service")])},
      timeout{number<std::chrono::seconds>(values[at("timeout")])},
      connect_timeout{number<std::chrono::seconds>(values[at("connect_timeout")])},
      keepalive{number<std::chrono::seconds>(values[at("keepalive")])},
      retry_count{number<std::uint8_t>(values[at("retry_count")])},
      rnr_retry_count{number<std::uint8_t>(values[at("rnr_retry_count")])},
      wrq_sge{number<unsigned>(values[at("wrq_sge")])},
      use_privileged_port{number<bool>(values[at("use_privileged_port")])},
      require_privileged_port{number<bool>(values[at("require_privileged_port")])},
      dev_failover{number<bool>(values[at("dev_failover")])},
      memory_windows{number<bool>(values[at("memory_windows")])},
      tos{unless_negative(values[at("tos")])},
      priority_tos{unless_negative(values[at("priority_tos")])},
      priority_sl{unless_negative(values[at("priority_sl")])},
      rdma_reads{number<unsigned>(values[at("rdma_reads")])},
      shared_receives{number<unsigned>(values[at("shared_receives")])},
      error_threshold{number<unsigned>(values[at("error_threshold")])} {}

std::optional<std::uint16_t> Settings::port_of(std::uint32_t pid) const { return kit::port_of(pid, service); }

std::span<const ry_tunable> tunables() { return table; }

void tune(ry_setting* values) {
    ry_setting& credits = values[at("credits")];
    at_least(credits, 2, "raised to 2, the least queue depth");

    ry_setting& peer_credits = values[at("peer_credits")];
    at_least(peer_credits, 8, "raised to 8, as the kernel does");
    at_most(peer_credits, 255, "cut to 255, the most that a message can return");
    at_most(peer_credits, credits.number, "cut to `credits`");
    const std::int64_t depth = peer_credits.number;

    ry_setting& mark = values[at("peer_credits_hiw")];
    at_least(mark, depth / 2, "raised to half of `peer_credits`");
    at_most(mark, depth - 1, "cut to one less than `peer_credits`");

    ry_setting& sends = values[at("concurrent_sends")];
    if (sends.number == 0) change(sends, depth, "0 stands for `peer_credits`");
    at_least(sends, depth / 2, "raised to half of `peer_credits`");
    at_most(sends, 2 * depth, "cut to twice `peer_credits`");

    at_least(values[at("conns_per_peer")], 1, "0 stands for 1");
    kit::derive_timeout(values[at("timeout")]);
    if (ry_setting& shared = values[at("shared_receives")]; shared.number != 0)
        at_least(shared, 2 * depth + 2, "raised to what one connection may need");

    for (std::size_t index = at("map_on_demand"); index < table.size(); ++index) {
        if (values[index].is_set != 0) values[index].note = "has no effect in user space";
    }
}

}  // namespace railyard::o2ib
