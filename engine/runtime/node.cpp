// The public face of a node, and of its regions.
#include "railyard/node.hpp"

#include <fmt/core.h>

#include <future>
#include <stdexcept>

#include "conf/host_names.hpp"
#include "conf/wording.hpp"
#include "engine/runtime/arguments.hpp"
#include "engine/runtime/runtime.hpp"
#include "platform/signals_blocked.hpp"

namespace railyard {

using engine::Engine;
using engine::Runtime;

namespace {

/// What `action` gives, when run on the loop.
template <typename Action>
auto on_loop(Runtime& runtime, const Action& action) {
    std::optional<decltype(action(std::declval<Engine&>()))> result;
    runtime.call([&](Engine& engine) { result.emplace(action(engine)); });
    return *std::move(result);  // NOLINT(bugprone-unchecked-optional-access): call() waits for it.
}

/// Looks names up while the loop goes on, even if this thread is the one that drives it.
conf::NameLookup lookup_beside(Runtime& runtime) {
    return [&runtime](const std::string& host) -> Result<std::vector<std::string>> {
        if (runtime.is_on_loop()) {
            return Error{Errc::invalid_argument,
                         fmt::format("looking up host '{}' waits, which an event handler must not", host),
                         "add the peer from another thread, or by its address"};
        }
        if (runtime.driven_by() == DrivenBy::own_thread) return runtime.environment().addresses_of(host);
        auto answer = [&] {
            const platform::SignalsBlocked blocked;
            return std::async(std::launch::async | std::launch::deferred,
                              [&] { return runtime.environment().addresses_of(host); });
        }();
        const auto mailbox = runtime.open({}, {});
        while (answer.wait_for(0s) == std::future_status::timeout && !mailbox->is_closed) {
            static_cast<void>(runtime.wait(*mailbox, 1ms));
        }
        runtime.close(*mailbox);
        return answer.get();
    };
}

Error ping_error(Errc code, const std::string& peer, const std::string& trouble) {
    Error error{code, fmt::format("no answer from {}: {}", peer, describe(code))};
    if (!trouble.empty()) error.cause += fmt::format(" ({})", trouble);
    if (code == Errc::no_route) error.cure = "name one of its NIDs on a net that this node has";
    if (code == Errc::not_permitted) error.cure = "add its NID to `allow_peers`";
    if (code == Errc::peer_refused) error.cure = "check that it is running, and that this is its PID";
    if (code == Errc::timed_out) error.cure = "check the NID, the cables and any firewall between the hosts";
    return error;
}

Result<PingReply> inquire(Runtime& runtime, const PeerId& peer, Duration timeout, bool discovers) {
    if (runtime.is_on_loop()) {
        return Error{Errc::invalid_argument, "ping and discover wait, which an event handler must not"};
    }
    const auto mailbox = runtime.open({}, {});
    PingReply reply;
    runtime.call([&](Engine& engine) {
        if (mailbox->is_closing) return;
        engine::Core& core = engine.core();
        const TimePoint deadline = engine::after(core.now, std::max(timeout, Duration::zero()));
        core.peers.route(
            engine::Inquiry::make({*mailbox, Ticket{1}, 0}, core.timers, deadline, peer, discovers, reply));
    });
    auto event = runtime.wait(*mailbox, Duration::max());
    while (event && !event->is_final()) event = runtime.wait(*mailbox, Duration::max());
    runtime.close(*mailbox);
    if (event && event->ok()) return reply;
    const Errc code = event ? event->error : Errc::shut_down;
    const auto status = on_loop(runtime, [&](Engine& engine) { return engine.status_of(peer); });
    return ping_error(code, peer.to_string(runtime.drivers().net_types()),
                      status && code == Errc::timed_out ? status->trouble : "");
}

}  // namespace

struct engine::NodeMaker {
    static Node around(std::shared_ptr<Runtime> runtime) { return Node{std::move(runtime)}; }
};

Result<Node> engine::start_node(const Config& config, NodeOptions options,
                                std::unique_ptr<Environment> environment, std::vector<Driver> drivers,
                                const Limits& limits) {
    auto runtime = std::make_shared<Runtime>(config, std::move(options), std::move(environment),
                                             std::move(drivers), limits);
    if (auto started = runtime->start(); !started) return started.error();
    return NodeMaker::around(std::move(runtime));
}

Node::Node(std::shared_ptr<Runtime> runtime) : runtime_{std::move(runtime)} {}

Node& Node::operator=(Node&& other) noexcept {
    if (this != &other) {
        stop();
        runtime_ = std::move(other.runtime_);
    }
    return *this;
}

Node::~Node() { stop(); }

void Node::stop() {
    if (runtime_ != nullptr) runtime_->stop();
}

Address Node::address() const {
    return on_loop(*runtime_, [](Engine& engine) { return engine.core().self.ping_buffer().address(); });
}

Incarnation Node::incarnation() const { return runtime_->constants().self.incarnation(); }
NetTypes Node::net_types() const { return runtime_->drivers().net_types(); }
TimePoint Node::now() const { return runtime_->environment().now(); }
DrivenBy Node::driven_by() const { return runtime_->driven_by(); }

Endpoint Node::open(EndpointOptions options) { return open({}, options); }

Endpoint Node::open(EventHandler handler, EndpointOptions options) {
    return Endpoint{runtime_, runtime_->open(std::move(handler), options)};
}

Result<PeerId> Node::add_peer(const Address& address) {
    const auto added = on_loop(*runtime_, [&](Engine& engine) -> Result<void> {
        if (engine.has_stopped()) return Error{Errc::shut_down, "the node has stopped"};
        return engine.core().peers.configure(address);
    });
    if (!added) return added.error();
    return PeerId{address.nids.front(), address.pid};
}

Result<PeerId> Node::add_peer(std::string_view address) {
    const auto parsed = conf::HostNames{net_types(), lookup_beside(*runtime_)}.parse_address(address);
    if (!parsed) return parsed.error();
    return add_peer(*parsed);
}

Result<void> Node::set_lazy(Portal portal, bool lazy) {
    if (auto fault = engine::fault_in(portal)) return *std::move(fault);
    runtime_->call([&](Engine& engine) { engine.core().portals.set_lazy(portal, lazy); });
    return {};
}

Result<Region> Node::register_memory(std::span<std::byte> memory) {
    if (memory.empty()) return Error{Errc::invalid_argument, "a region must have at least one byte"};
    const auto id = on_loop(*runtime_, [&](Engine& engine) {
        engine::Core& core = engine.core();
        auto added = core.regions.add(memory);
        // Only now, since a driver that pins the pages may be the first to touch them.
        if (added && core.locality.matters())
            core.regions.place(*added, runtime_->environment().numa_node_at(memory.data()));
        return added;
    });
    if (!id) return id.error();
    return Region{runtime_, memory, *id};
}

Result<PingReply> Node::ping(const PeerId& peer, Duration timeout) {
    return inquire(*runtime_, peer, timeout, false);
}

Result<PingReply> Node::discover(const PeerId& peer, Duration timeout) {
    return inquire(*runtime_, peer, timeout, true);
}

NodeStatus Node::status() const {
    return on_loop(*runtime_, [](Engine& engine) { return engine.status(); });
}

Config Node::config() const {
    return on_loop(*runtime_, [](Engine& engine) { return engine.core().config; });
}

Result<void> Node::reconfigure(const Config& config) {
    const engine::Proposal proposal =
        runtime_->drivers().propose(config, runtime_->environment(), lookup_beside(*runtime_));
    return on_loop(*runtime_, [&](Engine& engine) { return engine.configure(config, proposal); });
}

Result<void> Node::drain(std::string_view interface, bool drained) {
    return on_loop(*runtime_, [&](Engine& engine) { return engine.drain(interface, drained); });
}

Result<void> Node::inject(const Fault& fault) {
    return on_loop(*runtime_, [&](Engine& engine) { return engine.inject(fault); });
}

void Node::end_faults() {
    runtime_->call([](Engine& engine) {
        for (const auto& interface : engine.core().interfaces) interface->end_faults();
    });
}

std::vector<DriverReport> Node::driver_reports() const {
    return on_loop(*runtime_, [](Engine& engine) {
        std::vector<DriverReport> reports;
        for (const auto& interface : engine.core().interfaces) {
            DriverReport report{interface->name(), interface->net(), interface->show()};
            if (!report.rows.empty()) reports.push_back(std::move(report));
        }
        return reports;
    });
}

Result<void> Node::command(std::string_view interface, const std::vector<std::string>& words) {
    if (words.empty()) return Error{Errc::invalid_argument, "the command is empty"};
    return on_loop(*runtime_, [&](Engine& engine) -> Result<void> {
        std::vector<std::string> names;
        std::optional<Result<void>> result;
        // Several nets may list one name. The first driver that knows the command has it.
        for (const auto& candidate : engine.core().interfaces) {
            names.push_back(candidate->name());
            const bool is_taken = result && (*result || result->error().code != Errc::not_supported);
            if (candidate->name() == interface && !is_taken) result = candidate->command(words);
        }
        if (result) return *result;
        return Error{Errc::invalid_argument, "this node has no interface " + conf::quote(interface),
                     conf::suggest(interface, names)};
    });
}

bool Node::progress() { return runtime_->progress(); }
int Node::descriptor() const { return runtime_->environment().descriptor(); }
TimePoint Node::prepare_to_sleep() { return runtime_->prepare_to_sleep(); }

Region::Region(std::shared_ptr<Runtime> runtime, std::span<std::byte> bytes, RegionId id)
    : runtime_{std::move(runtime)}, bytes_{bytes}, id_{id} {}

Region& Region::operator=(Region&& other) noexcept {
    Region taken{std::move(other)};
    std::swap(runtime_, taken.runtime_);
    std::swap(bytes_, taken.bytes_);
    std::swap(id_, taken.id_);
    return *this;
}

Region::~Region() {
    if (runtime_ == nullptr) return;
    runtime_->call([this](Engine& engine) {
        engine.core().regions.release(id_);
        engine.core().regions.sweep();
    });
}

Buffer Region::part(Bytes offset, Bytes length) const {
    const Bytes size{bytes_.size()};
    if (offset > size || length > size - offset) {
        throw std::out_of_range{fmt::format("{} bytes at {} are not inside a region of {}", length.count(),
                                            offset.count(), size.count())};
    }
    return Buffer{Buffer::Segment{bytes_.subspan(offset.count(), length.count()), id_}};
}

}  // namespace railyard
