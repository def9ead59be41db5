#include "importer/load.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "conf/annex.hpp"
#include "conf/resolve.hpp"
#include "conf/wording.hpp"
#include "conf/write_lnetctl.hpp"
#include "conf/write_toml.hpp"
#include "importer/adopt.hpp"
#include "importer/ifcfg.hpp"
#include "importer/lnetctl.hpp"
#include "importer/modprobe.hpp"
#include "importer/stand_ins.hpp"

namespace railyard::importer {
namespace {

Site gather_lnet_files(std::span<const Source> sources, NetTypes types, bool exports_toml) {
    std::vector<File> files;
    files.reserve(sources.size());
    Gatherer gatherer{types};
    Modprobe modprobe{gatherer};
    std::vector<const File*> ifcfg;
    for (const Source& source : sources) {
        const File& file = files.emplace_back(File{source.name, source.text});
        if (source.kind != Source::Kind::toml && trimmed(source.text).empty())
            gatherer.notes().add({source.name, conf::quote(source.name) + " is empty"});
        if (source.kind == Source::Kind::modprobe) modprobe.scan(file);
        if (source.kind == Source::Kind::ifcfg) ifcfg.push_back(&file);
    }
    for (std::size_t at = 0; at < files.size(); ++at) {
        const File& file = files[at];
        gatherer.start_file();
        if (sources[at].kind == Source::Kind::modprobe) modprobe.apply(file);
        if (sources[at].kind == Source::Kind::lnetctl) read_lnetctl(file, gatherer);
        if (sources[at].kind == Source::Kind::toml && exports_toml) {
            const conf::Export exported =
                conf::write_lnetctl(Config::from_toml(file.text, file.name).value(), types);
            read_lnetctl({"the export of " + file.name, exported.yaml}, gatherer);
        }
    }
    read_ifcfg(ifcfg, gatherer);
    return std::move(gatherer).finish();
}

template <typename T>
void append(std::vector<T>& to, std::vector<T> more) {
    std::ranges::move(more, std::back_inserter(to));
}

/// As between LNet's files, a net named again gains interfaces, and one that is repeated stays one.
void overlay_net(NetConfig& net, NetConfig later) {
    for (InterfaceConfig& interface : later.interfaces) {
        if (interface.cpts.empty()) interface.cpts = later.cpts;
        const auto same = std::ranges::find(net.interfaces, interface.name, &InterfaceConfig::name);
        if (same == net.interfaces.end()) {
            net.interfaces.push_back(std::move(interface));
        } else if (!interface.cpts.empty()) {
            same->cpts = interface.cpts;
        }
    }
    if (later.interfaces.empty() && !later.cpts.empty()) net.cpts = later.cpts;
    net.fallback = net.fallback || later.fallback;
    net.health_only = net.health_only || later.health_only;
    net.enabled = later.enabled;
    append(net.tunables, std::move(later.tunables));
    append(conf::edit_annex(net).kernel, conf::annex_of(later).kernel);
}

/// `adopter` gives the options of the kernel's modules to the nets that are new.
void overlay(Config& config, Config later, Adopter& adopter, NetTypes types) {
    for (const conf::NodeSetting& setting : conf::node_settings()) {
        if (!conf::is_set(setting, later)) continue;
        setting.set(config, setting.get(later));
        conf::edit_annex(config).named_keys.emplace_back(setting.name);
    }
    if (later.allow_peers) config.allow_peers = std::move(later.allow_peers);
    const auto earlier_nets = std::ssize(config.nets);
    for (NetConfig& net : later.nets) {
        const auto is_same = [&](const NetConfig& other) {
            const auto left = Net::parse(net.name, types);
            const auto right = Net::parse(other.name, types);
            return left && right && *left == *right && net.ip_ranges == other.ip_ranges;
        };
        const auto end = config.nets.begin() + earlier_nets;
        if (const auto same = std::find_if(config.nets.begin(), end, is_same); same != end) {
            overlay_net(*same, std::move(net));
        } else {
            adopter.add_module_options(net);
            config.nets.push_back(std::move(net));
        }
    }
    std::erase_if(config.entries, [&](const TableEntry& entry) {
        return std::ranges::any_of(later.entries, [&](const TableEntry& other) {
            return other.table == entry.table && other.name == entry.name;
        });
    });
    auto& kernel = conf::edit_annex(config).kernel;
    const auto& later_kernel = conf::annex_of(later).kernel;
    std::erase_if(kernel,
                  [&](const TunableConfig& kept) { return find(later_kernel, kept.name) != nullptr; });
    append(config.entries, std::move(later.entries));
    append(kernel, later_kernel);
    append(config.peers, std::move(later.peers));
    append(config.routes, std::move(later.routes));
    append(config.udsp, std::move(later.udsp));
}

/// Nets that only a kernel has drivers for get the checks that need none.
Result<void> leave_out_driverless(std::vector<NetConfig>& nets, const Drivers& drivers) {
    constexpr std::size_t most_compared = 256;  // More than a kernel takes. It bounds the time.
    std::map<std::string, std::vector<InterfaceConfig>> interfaces;
    for (NetConfig& net : nets) {
        const auto id = Net::parse(net.name);
        if (!id || drivers.serving(net.name) != nullptr || !std::exchange(net.enabled, false)) continue;
        std::vector<InterfaceConfig> of_rule;  // Each ip2nets rule may be another host's.
        std::vector<InterfaceConfig>& earlier = net.ip_ranges ? of_rule : interfaces[id->to_string()];
        for (const InterfaceConfig& interface : net.interfaces) {
            if (auto checked = conf::check_interface(interface, earlier, net.name); !checked) return checked;
            if (earlier.size() < most_compared) earlier.push_back(interface);
        }
    }
    return {};
}

}  // namespace

std::vector<Error> as_warnings(const Notes& notes) {
    std::vector<Error> warnings;
    for (const Note& note : notes.list()) {
        warnings.push_back(
            {Errc::bad_config,
             note.key.empty() ? note.text : fmt::format("{}: {}", conf::quote(note.key), note.text),
             {},
             note.place});
    }
    return warnings;
}

std::vector<Error> Loaded::warnings() const { return as_warnings(notes); }

std::string Loaded::to_toml() const {
    conf::Remarks remarks;
    std::string heading;
    for (const Note& note : notes.list()) {
        if (note.key.empty()) {
            heading += conf::as_comment(fmt::format("{}: {}", note.place, note.text));
        } else {
            remarks[{note.place, note.key}] = note.text;
        }
    }
    return heading + (heading.empty() ? "" : "\n") + conf::write_toml(config, remarks);
}

Result<std::vector<Source>> read_sources(std::span<const std::string> paths) {
    std::vector<Source> sources;
    for (const std::string& path : paths) {
        auto source = Source::read(path);
        if (!source) return source.error();
        sources.push_back(*std::move(source));
    }
    return sources;
}

Result<Site> gather(std::span<const Source> sources, NetTypes types) try {
    return gather_lnet_files(sources, types, true);
} catch (const Failure& failure) {
    return failure.error();
}

Result<Loaded> load(std::span<const Source> sources, const Drivers& drivers) try {
    Adopter adopter{gather_lnet_files(sources, drivers.net_types, false), drivers};
    Config config = adopter.adopt();
    for (const Source& source : sources) {
        if (source.kind != Source::Kind::toml) continue;
        overlay(config, Config::from_toml(source.text, source.name).value(), adopter, drivers.net_types);
    }
    const auto has = [&](Source::Kind kind) { return std::ranges::count(sources, kind, &Source::kind) != 0; };
    if (has(Source::Kind::modprobe) && !has(Source::Kind::lnetctl)) adopter.add_default_net(config);
    return Loaded{std::move(config), std::move(adopter).finish()};
} catch (const Failure& failure) {
    return failure.error();
}

Result<void> verify(Config config, const Drivers& drivers) {
    if (auto left_out = leave_out_driverless(config.nets, drivers); !left_out) return left_out;
    StandIns stand_ins;
    const auto resolved = conf::resolve(config, drivers.tables, stand_ins.lookup());
    if (!resolved) return stand_ins.restore(resolved.error());
    const auto others = nets_of_other_hosts(config, drivers, {});
    return others ? Result<void>{} : others.error();
}

Result<std::vector<OtherNet>> nets_of_other_hosts(const Config& config, const Drivers& drivers,
                                                  conf::OwnAddresses own) try {
    std::vector<OtherNet> others;
    for (const NetConfig& net : config.nets) {
        if (!net.enabled || !net.ip_ranges || !conf::nets_on_host({&net, 1}, own).value().empty()) continue;
        if (Net::parse(net.name) && drivers.serving(net.name) == nullptr) continue;
        Config alone{.nets = {net}};
        alone.nets.front().ip_ranges.reset();
        for (conf::ResolvedNet& resolved : conf::resolve(alone, drivers.tables).value().nets)
            others.push_back({net, std::move(resolved)});
    }
    return others;
} catch (const Failure& failure) {
    return failure.error();
}

Result<Loaded> load(std::span<const std::string> paths) {
    const auto sources = read_sources(paths);
    if (!sources) return sources.error();
    const bool is_all_toml =
        std::ranges::count(*sources, Source::Kind::toml, &Source::kind) == std::ssize(*sources);
    return load(*sources, is_all_toml ? Drivers{} : Drivers::load());
}

}  // namespace railyard::importer
