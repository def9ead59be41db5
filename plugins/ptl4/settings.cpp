#include "plugins/ptl4/settings.hpp"

#include <array>
#include <string_view>

#include "plugins/kit/tunables.hpp"
#include "plugins/ptl4/codec.hpp"

namespace railyard::ptl4 {
namespace {

constexpr std::array table{
    kit::integer("credits", 32, 1, 512,
                 "Sends in flight on one interface; a peer that has none may have one"),
    kit::integer("peer_credits", 8, 1, most_depth, "Sends in flight to one peer; two peers use the smaller"),
    kit::integer("peercredits", 8, 1, most_depth, "Another name for peer_credits"),
    kit::boolean("checksum", false, "Send a CRC-32 with each message; bulk data has none"),
    kit::text("bulk", "direct", "direct|staged",
              "Whether the library gets the user's memory, or only copies of it, by the standard API alone"),
    kit::integer("nscheds", 2, 1, 64, "Threads that make the peers' Portals calls, when bulk is staged"),
    kit::integer("portals_pid", 9, 1, 4094, "The Portals pid of PID 12345, on the whole net"),
    kit::integer("receive_buffers", 32, 1, 256, "Buffers of 64 KiB for the messages of all peers"),
};

consteval std::size_t at(std::string_view name) { return kit::index_of(table, name); }

bool stages(const ry_setting* values) { return std::string_view{values[at("bulk")].text} == "staged"; }

}  // namespace

Settings::Settings(const ry_setting* values)
    : credits{kit::number<std::uint32_t>(values[at("credits")])},
      peer_credits{kit::number<std::uint32_t>(values[at("peer_credits")])},
      has_checksum{kit::number<bool>(values[at("checksum")])},
      is_staged{stages(values)},
      threads{kit::number<unsigned>(values[at("nscheds")])},
      portals_pid{kit::number<std::uint32_t>(values[at("portals_pid")])},
      receive_buffers{kit::number<std::uint32_t>(values[at("receive_buffers")])} {}

std::span<const ry_tunable> tunables() { return table; }

void tune(ry_setting* values, bool can_be_direct) {
    ry_setting& peer_credits = values[at("peer_credits")];
    ry_setting& alias = values[at("peercredits")];
    if (alias.is_set != 0 && peer_credits.is_set == 0) {
        kit::change(peer_credits, alias.number, "set by `peercredits`");
    }
    kit::at_most(peer_credits, values[at("credits")].number, "cut to `credits`");
    kit::change(alias, peer_credits.number, "follows `peer_credits`");

    if (!can_be_direct && !stages(values)) {
        values[at("bulk")].text = "staged";
        values[at("bulk")].note = "this Portals library cannot give memory back in mid-transfer";
    }
    ry_setting& threads = values[at("nscheds")];
    if (!stages(values) && threads.is_set != 0) threads.note = "has no effect unless `bulk` is staged";
}

}  // namespace railyard::ptl4
