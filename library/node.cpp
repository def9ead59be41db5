// The C API's nodes, regions and counters.
#include "library/guard.hpp"
#include "library/handles.hpp"
#include "services/control/views.hpp"

using namespace railyard;
using namespace railyard::c;

namespace {

Result<Config> read_config(const railyard_node_options& given) {
    if (std::ranges::count(std::array{given.networks, given.config_file, given.config_text}, nullptr) != 2)
        refuse("options", "must have exactly one of `networks`, `config_file` and `config_text`");
    if (given.networks != nullptr) return Config::from_networks(given.networks);
    return given.config_file != nullptr ? Config::from_file(given.config_file)
                                        : Config::from_toml(given.config_text);
}

NodeOptions node_options(const railyard_node_options& given) {
    check_flags(given.flags, RAILYARD_NODE_DRIVEN_BY_CALLER);
    NodeOptions options;
    if ((given.flags & RAILYARD_NODE_DRIVEN_BY_CALLER) != 0) options.driven_by = DrivenBy::caller;
    if (given.plugin_folder != nullptr) options.plugin_folders = {given.plugin_folder};
    if (given.log != nullptr) {
        options.log = [log = given.log, context = given.log_context](LogLevel level, std::string_view text) {
            log(static_cast<railyard_log_level>(level), text.data(), text.size(), context);
        };
    }
    return options;
}

}  // namespace

railyard_status railyard_node_start(const railyard_node_options* options, railyard_node** node) {
    return guard([&] {
        railyard_node*& result = need(node, "node");
        const railyard_node_options given = read_struct(options, "options");
        Config config = read_config(given).value();
        if (given.pid == RAILYARD_PID_AUTO) {
            config.pid = Pid::automatic;
        } else if (given.pid != 0) {
            check_range(given.pid, UINT16_MAX, "pid");
            config.pid = Pid{given.pid};
        }
        result = new railyard_node{Node::start(config, node_options(given)).value()};
    });
}

void railyard_node_stop(railyard_node* node) {
    guard([&] { need(node, "node").node.stop(); });
}

void railyard_node_free(railyard_node* node) {
    if (node != nullptr) railyard_node_stop(node);  // That ends what the control socket's callers wait for.
    delete node;
}

railyard_status railyard_node_address(railyard_node* node, char** text) {
    return guard([&] {
        char*& result = need(text, "text");
        const Node& own = need(node, "node").node;
        result = hand_over(own.address().to_string(own.net_types()));
    });
}

railyard_status railyard_node_add_peer(railyard_node* node, const char* address, railyard_peer* peer) {
    return guard([&] {
        railyard_peer& result = need(peer, "peer");
        result = to_c(need(node, "node").node.add_peer(need_text(address, "address")).value());
    });
}

railyard_status railyard_node_peer_name(railyard_node* node, const railyard_peer* peer, char** text) {
    return guard([&] {
        char*& result = need(text, "text");
        result = hand_over(from_c(need(peer, "peer")).to_string(need(node, "node").node.net_types()));
    });
}

railyard_status railyard_node_ping(railyard_node* node, const railyard_peer* peer, int64_t timeout_ns,
                                   char** address) {
    return guard([&] {
        Node& own = need(node, "node").node;
        const Duration timeout = timeout_ns != 0 ? Duration{timeout_ns} : own.config().transaction_timeout;
        const PingReply reply = own.ping(from_c(need(peer, "peer")), timeout).value();
        if (address != nullptr) *address = hand_over(reply.address.to_string(own.net_types()));
    });
}

railyard_status railyard_node_set_lazy(railyard_node* node, uint32_t portal, int lazy) {
    return guard(
        [&] { need(node, "node").node.set_lazy(to_enum<Portal>(portal, "portal"), lazy != 0).value(); });
}

railyard_status railyard_node_status(railyard_node* node, char** json) {
    return guard([&] {
        char*& result = need(json, "json");
        result = hand_over(support::Json{control::view(need(node, "node").node, {})}.to_string());
    });
}

railyard_status railyard_node_serve_control(railyard_node* node, const char* path) {
    return guard([&] {
        if (need(node, "node").control) refuse("node", "has a control socket already");
        node->control = ControlSocket::open(node->node, path != nullptr ? path : "").value();
    });
}

railyard_status railyard_node_serve_metrics(railyard_node* node, const char* where) {
    return guard([&] {
        if (need(node, "node").metrics) refuse("node", "serves metrics already");
        node->metrics = MetricsServer::open(node->node, need_text(where, "where")).value();
    });
}

int railyard_node_progress(railyard_node* node) {
    bool has_worked = false;
    guard([&] { has_worked = need(node, "node").node.progress(); });
    return has_worked ? 1 : 0;
}

int railyard_node_descriptor(railyard_node* node) { return node != nullptr ? node->node.descriptor() : -1; }

int64_t railyard_node_prepare_to_sleep(railyard_node* node) {
    Duration longest{};
    guard([&] {
        const TimePoint deadline = need(node, "node").node.prepare_to_sleep();
        const TimePoint now = node->node.now();
        longest = deadline == TimePoint::max() ? Duration::max() : std::max(deadline, now) - now;
    });
    return longest.count();
}

railyard_status railyard_region_register(railyard_node* node, void* start, size_t length,
                                         railyard_region** region) {
    return guard([&] {
        railyard_region*& result = need(region, "region");
        const std::span memory{&need(static_cast<std::byte*>(start), "start"), length};
        result = new railyard_region{need(node, "node").node.register_memory(memory).value(), start};
    });
}

void railyard_region_free(railyard_region* region) { delete region; }

railyard_status railyard_counter_make(railyard_node* node, railyard_counter** counter) {
    return guard([&] {
        railyard_counter*& result = need(counter, "counter");
        result = new railyard_counter{need(node, "node").node.make_counter()};
    });
}

void railyard_counter_free(railyard_counter* counter) { delete counter; }

uint64_t railyard_counter_successes(const railyard_counter* counter) {
    return counter != nullptr ? counter->counter.successes() : 0;
}

uint64_t railyard_counter_failures(const railyard_counter* counter) {
    return counter != nullptr ? counter->counter.failures() : 0;
}

railyard_status railyard_counter_add(railyard_counter* counter, uint64_t successes) {
    return guard([&] { need(counter, "counter").counter.add(successes); });
}
