// The steps that need no traffic.
#include "conf/tunables.hpp"
#include "conf/wording.hpp"
#include "conformance/bench.hpp"
#include "conformance/steps.hpp"
#include "platform/links.hpp"
#include "wire/nid.hpp"

namespace railyard::conformance {
namespace {

void check_declaration(Record& record, const ry_tunable& tunable) {
    const auto require = [&](bool holds, const char* fault) {
        record.require(holds, Rule::tunables, "tunable `{}` {}", tunable.name, fault);
    };
    require(tunable.help != nullptr && tunable.help[0] != 0, "has no help");
    const std::int64_t number = tunable.default_number;
    if (tunable.type == RY_INTEGER) {
        require(tunable.least <= number && number <= tunable.most, "has a default outside its range");
    } else if (tunable.type == RY_BOOLEAN) {
        require(number == 0 || number == 1, "has a default that is neither 0 nor 1");
    } else if (tunable.choices != nullptr) {
        const char* text = tunable.default_text != nullptr ? tunable.default_text : "";
        require(fmt::format("|{}|", tunable.choices).find(fmt::format("|{}|", text)) != std::string::npos,
                "has a default that is none of its choices");
    }
}

void check_tune(Trial& trial, std::span<const TunableConfig> written) {
    trial.record.call.set("tune");
    const auto settings = conf::resolve_tunables(trial.driver(), written).value();
    trial.record.call.set("");
    for (const conf::Setting& setting : settings) {
        const ry_tunable& declared = *setting.declared;
        const conf::Setting usual{&declared, declared.default_number,
                                  declared.default_text != nullptr ? declared.default_text : ""};
        const conf::Scalar before = setting.written ? setting.written->value : conf::value_of(usual);
        const conf::Scalar after = conf::value_of(setting);
        trial.record.require(after == before || !setting.note.empty(), Rule::tunables,
                             "tune changed `{}` from {} to {}, and gave no note", declared.name,
                             conf::to_toml(before), conf::to_toml(after));
    }
}

/// Starts an interface only to see what becomes of it. Nothing if the plugin refuses.
std::optional<ry_ni_state> try_interface(Trial& trial, const std::string& name, std::string& refusal) {
    trial.set_scene("starting the interface " + conf::quote(name));
    Messages none;
    Host host{trial, none, "a"};
    if (const auto started = host.start(name); !started) {
        refusal = fmt::format("; of {} it says: {}; {}", conf::quote(name), started.error().cause,
                              started.error().cure);
        return std::nullopt;
    }
    host.turn();
    host.shut_down();
    return host.info().state;
}

std::string choose_interface(Trial& trial) {
    std::vector<std::string> names = platform::interface_names();
    if (std::erase(names, "lo") != 0) names.insert(names.begin(), "lo");
    names.emplace_back();  // The plugin's own pick: its devices may not be network interfaces.
    std::string refusal;
    for (const std::string& name : names) {
        if (try_interface(trial, name, refusal) == RY_NI_UP) return name;
    }
    trial.record.refuse(conf::bad_config("", "the plugin brings up none of this host's interfaces" + refusal,
                                         "name one with --interface, and give what it needs with --set"));
}

void check_description(Trial& trial, const ry_ni_info& info) {
    const auto require = [&](bool holds, const char* fault) {
        trial.record.require(holds, Rule::describe, "describe gave {}", fault);
    };
    require(info.size == sizeof info, "back another `size`");
    require(info.pid != 0, "PID 0, and not the one that it picked");
    require(wire::from_abi(info.nid).net() == trial.net().net, "a NID that is not on the net of ry_start");
    require(info.nid.extra_bytes <= sizeof info.nid.address - 4, "a NID with too many `extra_bytes`");
    const std::size_t used = info.nid.extra_bytes + 4U;
    require(
        std::ranges::all_of(std::span{info.nid.address}.subspan(used), [](auto byte) { return byte == 0; }),
        "a NID whose unused bytes are not zero");
    require(info.prefix_bits <= used * 8, "more `prefix_bits` than its address has");
    require(info.numa_node >= -1, "a `numa_node` below -1");
    require(info.fence_ns <= static_cast<std::uint64_t>(Duration{1h}.count()),
            "a `fence_ns` of over an hour");
}

}  // namespace

void check_table(Trial& trial) {
    // The loader has checked the rest.
    trial.record.require(trial.driver().name[0] != 0, Rule::table, "its `name` is empty");
}

void check_tunables(Trial& trial) {
    const std::span tunables{trial.driver().tunables, trial.driver().tunable_count};
    std::set<std::string_view> names;
    for (const ry_tunable& tunable : tunables) {
        trial.record.require(names.insert(tunable.name).second, Rule::tunables, "two tunables are named `{}`",
                             tunable.name);
        check_declaration(trial.record, tunable);
    }
    if (const ry_table* table = trial.driver().table) {
        for (const ry_tunable& key : std::span{table->keys, table->key_count})
            check_declaration(trial.record, key);
    }
    trial.set_scene("the defaults");
    check_tune(trial, {});
    for (const ry_tunable& tunable : tunables) {
        if (tunable.type != RY_INTEGER) continue;
        for (const std::int64_t extreme : {tunable.least, tunable.most}) {
            trial.set_scene(fmt::format("{} = {}", tunable.name, extreme));
            check_tune(trial, std::array{TunableConfig{tunable.name, extreme}});
        }
    }
}

void check_startup(Trial& trial) {
    Record& record = trial.record;
    if (trial.options.interfaces.empty()) {
        trial.options.interfaces = {choose_interface(trial)};
        record.interface.set(trial.options.interfaces.front());
        record.has_interface = true;
    }
    for (const char* scene : {"two idle interfaces", "two idle interfaces, for the second time"}) {
        Bench bench{trial, scene};
        check_description(trial, bench.a.info());
        check_description(trial, bench.b.info());
        bench.linger(5ms);

        bench.b.shut_down();
        const std::uint32_t pid = bench.b.info().pid;
        if (const auto again = bench.start(bench.b, pid); !again) {
            record.fail(Rule::startup, fmt::format("after shutdown, PID {} does not start again: {}", pid,
                                                   again.error().cause));
        }
    }
    std::string refusal;
    const auto state = try_interface(trial, "no-such-device", refusal);
    record.require(state.value_or(RY_NI_ABSENT) == RY_NI_ABSENT, Rule::describe,
                   "a device that does not exist is not RY_NI_ABSENT");
    trial.check_descriptors();
}

}  // namespace railyard::conformance
