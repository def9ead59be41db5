#include "tests/scale/machine.hpp"

#include <algorithm>
#include <span>
#include <string>

#include "tests/scale/heap.hpp"
#include "wire/nid.hpp"

namespace railyard::scale {
namespace {

constexpr Duration shortest_turn = 1us;
constexpr Duration longest_wake_up = 10us;
constexpr ry_net_type tcp{"tcp", wire::tcp_type, RY_ADDRESS_IP};

Port& port_in(ry_ni* ni) { return *reinterpret_cast<Port*>(ni); }

}  // namespace

class Machine::Surroundings final : public engine::Environment {
public:
    explicit Surroundings(Machine& machine) : machine_{machine} {}

    TimePoint now() override { return machine_.world_.now() + machine_.time_alone_; }
    std::uint64_t entropy() override { return machine_.world_.random().next(); }
    std::vector<std::string> interface_names() override { return {}; }
    ry_status watch(int /*descriptor*/, std::uint32_t /*events*/, ry_watcher* /*watcher*/) override {
        return RY_NO_RESOURCES;
    }
    /// Only a node that stops ever waits.
    void wait(Duration longest) override { machine_.time_alone_ += std::clamp<Duration>(longest, {}, 1s); }
    void wake() override { machine_.wake(); }
    int descriptor() override { return -1; }

private:
    Machine& machine_;
};

/// An interface's name is its place among the machine's ports.
Machine::Table::Table(Machine& of_machine) : ry_lnd{}, machine{of_machine} {
    size = sizeof(ry_lnd);
    abi = RY_LND_ABI;
    name = "light";
    summary = "Simulated rails for small messages";
    net_types = &tcp;
    net_type_count = 1;
    startup = [](const ry_lnd* self, const ry_host* host, const ry_start* start, ry_ni** ni, ry_error*) {
        Port& port = *static_cast<const Table*>(self)->machine.ports_.at(std::stoul(start->interface_name));
        port.start(*host);
        *ni = reinterpret_cast<ry_ni*>(&port);
        return RY_OK;
    };
    shutdown = [](ry_ni*) {};
    describe = [](ry_ni* ni, ry_ni_info* info) { *info = port_in(ni).describe(); };
    send = [](ry_ni* ni, const ry_link* link, ry_msg* const* msgs, std::size_t count) {
        for (ry_msg* msg : std::span{msgs, count}) port_in(ni).send(*link, *msg);
        return count;
    };
    recv = [](ry_ni* ni, std::uint64_t token, ry_msg* msg) { port_in(ni).recv(token, msg); };
    fence = [](ry_ni*, ry_msg*) {};  // The next poll finalizes every message anyway.
    poll = [](ry_ni* ni, std::int64_t) { return port_in(ni).poll() ? 1 : 0; };
    arm = [](ry_ni* ni) { return port_in(ni).has_work() ? 0 : RY_NEVER; };
    query = [](ry_ni* ni, const ry_process* peer, ry_link_facts* facts) {
        return port_in(ni).query(*peer, *facts);
    };
    ctl = [](ry_ni* ni, ry_command order, const void* argument) {
        if (order != RY_CTL_RESET_LINK) return RY_UNSUPPORTED;
        port_in(ni).reset_link(*static_cast<const ry_process*>(argument));
        return RY_OK;
    };
}

Machine::Machine(Fabric& fabric, Part its_part, const std::vector<unsigned>& rails, unsigned host)
    : part{its_part}, world_{fabric.world} {
    for (const unsigned rail : rails) ports_.push_back(std::make_unique<Port>(fabric, *this, rail, host));
}

void Machine::start(Config config, const engine::Limits& limits, EventHandler handler) {
    for (std::size_t place = 0; place < ports_.size(); ++place) {
        const std::string net = ports_[place]->nid().net().to_string();
        if (config.nets.empty() || config.nets.back().name != net) config.nets.push_back({net});
        config.nets.back().interfaces.push_back({std::to_string(place)});
    }
    config.spin = {};
    NodeOptions options{.driven_by = DrivenBy::caller};
    options.log = [](LogLevel, std::string_view) {};
    const Charge charge{&heap_};
    node_ = engine::start_node(config, std::move(options), std::make_unique<Surroundings>(*this), {{&table_}},
                               limits)
                .value();
    endpoint_ = node_->open(std::move(handler));
    wake();
}

void Machine::leave() {
    is_leaving_ = true;
    if (node_) node_->stop();
    endpoint_.reset();
    node_.reset();
}

Endpoint& Machine::endpoint() {
    if (!endpoint_) throw std::logic_error{"the machine is not running"};
    wake();
    return *endpoint_;
}

void Machine::wake() { turn_by(world_.now() + shortest_turn + world_.random().up_to(longest_wake_up)); }

void Machine::turn_by(TimePoint when) {
    if (when >= next_turn_ || is_leaving_) return;
    const Charge nobody{nullptr};
    next_turn_ = when;
    world_.at(when, [this] {
        if (next_turn_ == world_.now()) turn();
    });
}

void Machine::turn() {
    next_turn_ = TimePoint::max();
    if (!node_) return;
    const Charge charge{&heap_};
    node_->progress();
    turn_by(std::max(node_->prepare_to_sleep(), world_.now() + shortest_turn));
}

}  // namespace railyard::scale
