// Who this node is, and what it says of itself.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/drivers/interface.hpp"
#include "railyard/config.hpp"
#include "wire/ping_buffer.hpp"

namespace railyard::engine {

class Identity {
public:
    Identity(const Config& config, std::uint64_t random);

    void set_pid(Pid pid) { buffer_.pid = pid; }
    void set_discovery(bool discovery) { buffer_.discovery = discovery; }
    void set_routes(bool routes) { buffer_.routes = routes; }
    /// Takes the interfaces' NIDs and states. Says whether a NID has come or gone.
    bool update(const Interfaces& interfaces);

    [[nodiscard]] Pid pid() const { return buffer_.pid; }
    [[nodiscard]] Incarnation incarnation() const { return incarnation_; }
    /// Without a trailer.
    [[nodiscard]] const wire::PingBuffer& ping_buffer() const { return buffer_; }
    [[nodiscard]] bool owns(const Nid& nid) const { return buffer_.lists(nid); }
    [[nodiscard]] bool is(const PeerId& peer) const {
        return peer.nid == Nid::loopback() || (peer.pid == pid() && owns(peer.nid));
    }

    /// The first halves of our handles. Only the mark has its top bit set.
    [[nodiscard]] std::uint64_t request_cookie() const {
        return static_cast<std::uint64_t>(incarnation_) >> 2U << 1U;
    }
    [[nodiscard]] std::uint64_t ping_cookie() const {
        return has_extensions_ ? wire::mark : request_cookie() + 1;
    }

private:
    Incarnation incarnation_;
    bool has_extensions_;
    wire::PingBuffer buffer_;
    std::vector<const Interface*> seniority_;  ///< In the order in which they got their addresses.
};

}  // namespace railyard::engine
