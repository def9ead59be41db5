// The plugin's table: lnd.h on one side, Interface on the other.
#include <cstdio>

#include "plugins/o2ib/interface.hpp"

namespace railyard::o2ib {
namespace {

Interface& interface_of(ry_ni* ni) { return *reinterpret_cast<Interface*>(ni); }

ry_status attempt(ry_error& out, const auto& work) {
    try {
        work();
        return RY_OK;
    } catch (const Failure& failure) {
        const Error& error = failure.error();
        std::snprintf(out.cause, sizeof out.cause, "%s", error.cause.c_str());
        std::snprintf(out.cure, sizeof out.cure, "%s", error.cure.c_str());
        switch (error.code) {
            case Errc::bad_config: return RY_BAD_CONFIG;
            case Errc::not_permitted: return RY_NOT_PERMITTED;
            case Errc::address_in_use: return RY_IN_USE;
            case Errc::no_resources: return RY_NO_RESOURCES;
            default: return RY_FAILED;
        }
    }
}

ry_status startup(const ry_lnd* /*self*/, const ry_host* host, const ry_start* start, ry_ni** ni,
                  ry_error* error) {
    return attempt(*error, [&] { *ni = reinterpret_cast<ry_ni*>(new Interface{*host, *start}); });
}

void shutdown(ry_ni* ni) { const std::unique_ptr<Interface> owner{&interface_of(ni)}; }

void describe(ry_ni* ni, ry_ni_info* info) { interface_of(ni).describe(*info); }

std::size_t send(ry_ni* ni, const ry_link* link, ry_msg* const* msgs, std::size_t count) {
    interface_of(ni).send(*link, {msgs, count});
    return count;
}

void recv(ry_ni* ni, std::uint64_t token, ry_msg* msg) { interface_of(ni).recv(token, msg); }

void fence(ry_ni* ni, ry_msg* msg) { interface_of(ni).fence(*msg); }

int poll(ry_ni* ni, std::int64_t now_ns) {
    return interface_of(ni).poll(TimePoint{Duration{now_ns}}) ? 1 : 0;
}

std::int64_t arm(ry_ni* ni) { return interface_of(ni).arm().time_since_epoch().count(); }

ry_status query(ry_ni* ni, const ry_process* peer, ry_link_facts* facts) {
    Link* link = interface_of(ni).link(*peer);
    if (link == nullptr || link->is_idle()) return RY_FAILED;
    link->query(*facts);
    return RY_OK;
}

ry_status ctl(ry_ni* ni, ry_command command, const void* argument) {
    if (command != RY_CTL_RESET_LINK) return RY_UNSUPPORTED;
    if (Link* link = interface_of(ni).link(*static_cast<const ry_process*>(argument))) link->reset();
    return RY_OK;
}

ry_status register_memory(ry_ni* ni, const ry_region* region, ry_error* error) {
    return attempt(*error, [&] { interface_of(ni).register_memory(*region); });
}

void deregister_memory(ry_ni* ni, const ry_region* region) { interface_of(ni).deregister_memory(*region); }

constexpr ry_net_type net_type{"o2ib", wire::o2ib_type, RY_ADDRESS_IP};

}  // namespace
}  // namespace railyard::o2ib

const ry_lnd* ry_lnd_entry() {
    namespace lnd = railyard::o2ib;
    static const ry_lnd table{
        .size = sizeof table,
        .abi = RY_LND_ABI,
        .name = "o2ib",
        .summary = "InfiniBand and RoCE, in the protocol of the kernel's o2iblnd",
        .net_types = &lnd::net_type,
        .net_type_count = 1,
        .tunables = lnd::tunables().data(),
        .tunable_count = static_cast<std::uint32_t>(lnd::tunables().size()),
        .tune = lnd::tune,
        .startup = lnd::startup,
        .shutdown = lnd::shutdown,
        .describe = lnd::describe,
        .send = lnd::send,
        .recv = lnd::recv,
        .fence = lnd::fence,
        .poll = lnd::poll,
        .arm = lnd::arm,
        .query = lnd::query,
        .ctl = lnd::ctl,
        .register_memory = lnd::register_memory,
        .deregister_memory = lnd::deregister_memory,
    };
    return &table;
}
