// A node: one LNet process on all its rails.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "railyard/abi.hpp"
#include "railyard/address.hpp"
#include "railyard/config.hpp"
#include "railyard/endpoint.hpp"
#include "railyard/error.hpp"
#include "railyard/memory.hpp"
#include "railyard/status.hpp"
#include "railyard/units.hpp"

namespace railyard {

namespace engine {
struct NodeMaker;
}

enum class LogLevel : std::uint8_t { debug, info, warning, error };

/// Runs on the node's loop, so it must not block, throw or call the node.
using LogSink = std::function<void(LogLevel, std::string_view)>;

enum class DrivenBy : std::uint8_t {
    own_thread,
    caller,  ///< Through progress(), or any call that waits.
};

struct NodeOptions {
    DrivenBy driven_by = DrivenBy::own_thread;
    LogSink log{};  ///< By default, nothing is logged.
    /// Searched first; then RAILYARD_PLUGIN_PATH, then the folder of the installed plugins.
    std::vector<std::string> plugin_folders{};
    Spare<8> spare{};
};

/// Any thread may use it, and so may an event handler, except where noted. A process may hold many.
class RAILYARD_API Node {
public:
    /// Loads the plugins and starts the interfaces. On return the node listens.
    [[nodiscard]] static Result<Node> start(const Config& config, NodeOptions options = {});

    Node(Node&& other) noexcept = default;
    Node& operator=(Node&& other) noexcept;
    ~Node();

    /// Ends all work with Errc::shut_down, closes the endpoints, and tells the peers. Takes a fraction of a
    /// second at most. From a handler it only begins this. The destructor, which may not run in one, stops
    /// too.
    void stop();

    /// What another node needs to dial this one.
    [[nodiscard]] Address address() const;
    [[nodiscard]] Incarnation incarnation() const;
    /// The net types of the loaded plugins, for parsing and printing addresses.
    [[nodiscard]] NetTypes net_types() const;
    [[nodiscard]] TimePoint now() const;
    [[nodiscard]] DrivenBy driven_by() const;

    /// An endpoint whose events wait in a queue.
    [[nodiscard]] Endpoint open(EndpointOptions options = {});
    /// The same. It keeps `open({})` from being ambiguous.
    [[nodiscard]] Endpoint open(std::nullptr_t) { return open(); }
    /// An endpoint whose events go to a handler.
    [[nodiscard]] Endpoint open(EventHandler handler, EndpointOptions options = {});

    /// Says that these NIDs are one node, so that it is reached even if the first is dead. Sends nothing.
    Result<PeerId> add_peer(const Address& address);
    Result<PeerId> add_peer(std::string_view address);  ///< It waits for host names: none from a handler.

    /// On a lazy portal, a PUT that matches nothing waits for a buffer instead of failing.
    Result<void> set_lazy(Portal portal, bool lazy = true);

    [[nodiscard]] Result<Region> register_memory(std::span<std::byte> memory);
    [[nodiscard]] Counter make_counter();

    /// Asks a peer for its NIDs, and waits for the answer. Not from a handler.
    Result<PingReply> ping(const PeerId& peer, Duration timeout);
    /// The same, and both nodes learn each other's NIDs. A first operation does this by itself.
    Result<PingReply> discover(const PeerId& peer, Duration timeout);

    [[nodiscard]] NodeStatus status() const;

    [[nodiscard]] Config config() const;
    /// Applies all of it, or nothing; docs/operating.md says what may change. It may wait for devices and for
    /// host names. Interfaces that it lacks are emptied and stopped afterwards.
    Result<void> reconfigure(const Config& config);
    /// Moves all work off an interface and tells the peers, until it is called with false.
    Result<void> drain(std::string_view interface, bool drained = true);
    Result<void> inject(const Fault& fault);
    void end_faults();
    /// What the drivers have to show, such as a bond's slaves. Interfaces with nothing to show are left out.
    [[nodiscard]] std::vector<DriverReport> driver_reports() const;
    /// Gives an interface's driver a command, such as {"switch", "ib1"} for a bond.
    Result<void> command(std::string_view interface, const std::vector<std::string>& words);

    // With DrivenBy::caller: call progress(), then sleep until descriptor() is readable or the time is up.

    /// One turn of the loop, which runs the handlers and never waits. Says whether anything happened.
    bool progress();
    [[nodiscard]] int descriptor() const;
    /// Call it just before each sleep. It arms the descriptor, and gives the time to wake at the latest.
    /// A time in the past means "do not sleep".
    [[nodiscard]] TimePoint prepare_to_sleep();

private:
    friend struct engine::NodeMaker;
    RAILYARD_LOCAL explicit Node(std::shared_ptr<engine::Runtime> runtime);

    std::shared_ptr<engine::Runtime> runtime_;
};

}  // namespace railyard
