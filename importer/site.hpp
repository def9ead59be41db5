// What a site's LNet files say: no default filled in, nothing clamped, the host never consulted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "railyard/config.hpp"

namespace railyard::importer {

/// Of nets, of ip2nets rules, of a net's interfaces, of the settings in one list, and of notes.
inline constexpr std::size_t max_items = 4096;
inline constexpr std::size_t max_ip_ranges = 65'535;  ///< Of all ip2nets rules.
inline constexpr std::size_t max_nids = 2'000'000;    ///< Of all peers.

/// A file's text, with no byte-order mark.
struct File {
    std::string name;
    std::string_view text;

    [[nodiscard]] std::string place(std::size_t line) const { return name + ":" + std::to_string(line); }
};

/// Something in the files that does not apply as it was written.
struct Note {
    std::string place;
    std::string text;
    std::string key{};  ///< The TOML key that it stands beside. With none, it heads the file.
};

/// Gives each note once, however many entries cause it.
class Notes {
public:
    void add(Note note);
    [[nodiscard]] const std::vector<Note>& list() const { return list_; }

private:
    std::vector<Note> list_;
    std::set<std::string> seen_;
};

struct Module {
    std::string name;
    std::vector<TunableConfig> options{};
};

struct Bond {
    std::string name;
    std::string place;
    std::vector<std::string> slaves{};
    std::vector<TunableConfig> options{};  ///< The bonding driver's, with `mode` by its name.
    std::optional<std::string> address{};
};

/// Nets and NIDs are canonical, and each list is in the order of first appearance.
struct Site {
    std::vector<NetConfig> nets;
    std::vector<NetConfig> ip2nets;
    std::vector<Module> modules;
    std::vector<RouteConfig> routes;
    std::vector<PeerConfig> peers;
    std::vector<UdspConfig> udsp;
    std::vector<Bond> bonds;
    std::vector<TunableConfig> globals;
    Notes notes;
};

/// A later value replaces an earlier one, which is noted if it differed.
void set(std::vector<TunableConfig>& settings, TunableConfig setting, Notes& notes);
[[nodiscard]] const TunableConfig* find(const std::vector<TunableConfig>& settings, std::string_view name);

}  // namespace railyard::importer
