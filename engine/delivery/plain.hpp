// LNet with no extensions, as kernels speak it: no numbers, no copies, and no negative answers.
#pragma once

#include <cstdint>
#include <list>
#include <optional>

#include "engine/base/pool.hpp"
#include "engine/paths/path.hpp"
#include "engine/portals/entry.hpp"

namespace railyard::engine {

struct Core;

/// A plain PUT that is being received, or a plain GET that is being served.
class PlainDelivery final : public Claim, public TransitOwner {
public:
    PlainDelivery(Core& core, Pool<PlainDelivery>& pool, const ry_header& request)
        : core_{core}, pool_{pool}, request_{request} {}

    /// Moves the bytes of its claim.
    ry_verdict start(Path& path, const ry_arrival& arrival);
    void revoke() override;

private:
    void released(const Transit& transit, ry_outcome outcome, Bytes fetched) override;
    void finish(Path& path, Errc error);

    Core& core_;
    Pool<PlainDelivery>& pool_;
    ry_header request_;
};

class Plain {
public:
    explicit Plain(Core& core);

    /// Anything but pings, pushes and their answers.
    ry_verdict receive(Path& path, const ry_arrival& arrival);
    /// Matches the requests that wait again. Not from inside a driver's call.
    void retry_held();
    /// What waited on that link is lost.
    void link_closed(const Interface& interface, const ry_process& peer);
    void drop_held();
    void abandon(const Interface& interface);

private:
    /// It stays in the driver, and so holds up its connection, as in the kernel.
    struct Held {
        Interface* interface;
        ry_arrival arrival;
        bool is_lost = false;
    };

    ry_verdict answer(Path& path, const ry_arrival& arrival);
    /// Nothing, if it must wait.
    std::optional<ry_verdict> request(Path& path, const ry_arrival& arrival);

    Core& core_;
    Pool<PlainDelivery> pool_;
    std::list<Held> held_;
    Timer retry_timer_;
};

/// Fills in the plain ACK for a PUT, or the REPLY to a GET, of which `length` bytes matched.
void write_response(ry_header& response, const ry_header& request, Bytes length);

}  // namespace railyard::engine
