#include "cli/context.hpp"

#include <sys/resource.h>

#include <charconv>
#include <cstdio>

#include "conf/ip_ranges.hpp"
#include "conf/node_settings.hpp"
#include "conf/wording.hpp"
#include "importer/load.hpp"
#include "platform/links.hpp"

namespace railyard::cli {
namespace {

/// A flag obeys the rules of its key in [node].
void override_setting(Config& config, std::string_view key, const std::string& flag,
                      const std::string& text) {
    conf::Value value{.kind = conf::Value::Kind::text, .text = text};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value.number);
    if (error == std::errc{} && end == text.data() + text.size()) value.kind = conf::Value::Kind::integer;
    conf::find_node_setting(key)->assign(config, value, flag).value();
}

Result<Config> read_config(const Context& context) {
    const NodeArguments& arguments = context.arguments().node;
    if (arguments.networks) return Config::from_networks(*arguments.networks, "--networks");
    if (arguments.config_files.empty()) {
        return Error{Errc::invalid_argument, "this subcommand starts a node, and was not told its nets",
                     "give -c FILE.toml, or --networks 'tcp(eth0,eth1)'"};
    }
    importer::Loaded loaded = importer::load(arguments.config_files).value();
    for (const Error& warning : loaded.warnings()) context.warn(warning);
    const std::string files = conf::join(arguments.config_files);
    if (loaded.config.nets.empty()) {
        return conf::bad_config(files, "it has no [[net]], so the node could reach nobody",
                                R"(add [[net]], with name = "tcp" and interfaces = ["eth0"])");
    }
    if (conf::nets_on_host(loaded.config.nets, platform::own_addresses()).value().empty()) {
        return conf::bad_config(files,
                                "none of its nets is enabled and in the range of an address of this host",
                                "compare `ip2nets` or `ip_ranges` with `ip address`");
    }
    return std::move(loaded.config);
}

Config node_config(const Context& context) {
    const NodeArguments& arguments = context.arguments().node;
    Config config = read_config(context).value();
    if (arguments.pid) override_setting(config, "pid", "--pid", *arguments.pid);
    if (arguments.spin_us) override_setting(config, "spin_us", "--spin-us", *arguments.spin_us);
    if (arguments.spin_us || arguments.busy_poll) config.busy_poll = arguments.busy_poll;
    return config;
}

/// Each peer takes several sockets on each rail, and the usual soft limit is only 1024.
void allow_all_descriptors() {
    rlimit limit{};
    if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

Result<void> print(const Report& report, bool as_json) {
    std::string text = report.text;
    if (as_json && !report.json.empty()) text = Json{report.json}.to_string() + "\n";
    if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0)
        return {};
    return Error{Errc::system, platform::system_error("cannot write standard output").cause};
}

Json::Object address_json(const Address& address, NetTypes types) {
    Json::List nids;
    for (const Nid& nid : address.nids) nids.emplace_back(nid.to_string(types));
    return {{"primary", nids.empty() ? Json{} : nids.front()},
            {"nids", nids},
            {"pid", static_cast<std::uint32_t>(address.pid)},
            {"address", address.to_string(types)}};
}

Json::Object error_json(const Error& error) {
    return {{"place", error.place},
            {"cause", error.cause.empty() ? std::string{describe(error.code)} : error.cause},
            {"cure", error.cure}};
}

void Context::warn(const Error& warning) const {
    if (arguments_.log_level <= LogLevel::warning) console_.print("warning: " + warning.to_string());
}

const StopSignals& Context::signals() { return signals_ ? *signals_ : signals_.emplace(); }

const Log& Context::log() {
    static_cast<void>(signals());  // The log's thread must inherit the blocked signals.
    return log_ ? *log_ : log_.emplace(console_, arguments_.log_level);
}

Config Context::prepare_node() const {
    allow_all_descriptors();
    return node_config(*this);
}

Node& Context::node() {
    if (node_) return *node_;
    const Config config = prepare_node();
    const LogSink sink = [&log = log()](LogLevel level, std::string_view text) { log.write(level, text); };
    return node_.emplace(Node::start(config, {.log = sink}).value());
}

PeerId Context::peer() { return node().add_peer(arguments_.peer).value(); }

}  // namespace railyard::cli
