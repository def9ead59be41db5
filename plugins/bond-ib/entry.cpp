// The plugin's table: lnd.h on one side, a Bond and its Relay on the other.
#include "plugins/bond-ib/kernel_bond.hpp"
#include "plugins/bond-ib/own_bond.hpp"

namespace railyard::bond {
namespace {

Bond& bond_of(ry_ni* ni) { return kit::object_of<Bond>(ni); }
Relay& relay_of(ry_ni* ni) { return bond_of(ni).relay(); }

int claim(const ry_start* start, const ry_offer* offer) {
    if (offer->entry != nullptr) return 1;
    const auto monitor = platform::LinkMonitor::create();
    if (!monitor || *start->interface_name == 0) return 0;
    // What is not there yet may come as a bond, and RDMA would then need us.
    const bool may_come =
        monitor->find(start->interface_name).index == 0 && dev_failover(*start, *offer->inner);
    return may_come || bond_under(*monitor, start->interface_name) != 0 ? 1 : 0;
}

std::unique_ptr<Bond> make_bond(const ry_host& host, const ry_start& start, const ry_offer& offer) {
    platform::LinkMonitor monitor = platform::LinkMonitor::create().value();
    if (offer.entry != nullptr && bond_under(monitor, start.interface_name) == 0) {
        const Settings settings = Settings::read(start.interface_name, offer.entry);
        if (settings.subnet)
            return std::make_unique<OwnBond>(host, start, *offer.inner, std::move(monitor), settings,
                                             *settings.subnet);
    }
    return std::make_unique<KernelBond>(host, start, offer, std::move(monitor));
}

ry_status control(ry_ni* ni, ry_command command, const void* argument) {
    const ry_status status = relay_of(ni).ctl(command, argument);
    if (command != RY_CTL_DOUBT_LINK) return status;
    bond_of(ni).doubt(*static_cast<const ry_process*>(argument));
    return RY_OK;
}

ry_status obey(ry_ni* ni, const char* const* words, std::size_t count, ry_error* error) {
    if (std::string_view{words[0]} != "switch") return relay_of(ni).command({words, count}, *error);
    return kit::attempt(*error, [&] { bond_of(ni).switch_by_hand({words + 1, count - 1}); });
}

ry_status check_entry(const char* name, const ry_setting* entry, ry_error* error) {
    return kit::attempt(*error, [&] { std::ignore = Settings::read(name, entry); });
}

ry_lnd make_table() {
    static const ry_table config{sizeof config, "bond", keys().data(),
                                 static_cast<std::uint32_t>(keys().size()), check_entry};
    ry_lnd table{};
    table.size = sizeof table;
    table.abi = RY_LND_ABI;
    table.name = "bond-ib";
    table.summary = "Active-passive bonds, the kernel's or its own, around the driver of a net";
    table.table = &config;
    table.claim = claim;
    table.wrap = [](const ry_host* host, const ry_start* start, const ry_offer* offer, ry_ni** ni,
                    ry_error* error) {
        return kit::attempt(
            *error, [&] { *ni = reinterpret_cast<ry_ni*>(make_bond(*host, *start, *offer).release()); });
    };
    table.shutdown = [](ry_ni* ni) { const std::unique_ptr<Bond> owner{&bond_of(ni)}; };
    table.describe = [](ry_ni* ni, ry_ni_info* info) { bond_of(ni).describe(*info); };
    table.send = [](ry_ni* ni, const ry_link* link, ry_msg* const* msgs, std::size_t count) {
        return relay_of(ni).send(*link, {msgs, count});
    };
    table.recv = [](ry_ni* ni, std::uint64_t token, ry_msg* msg) { relay_of(ni).recv(token, msg); };
    table.fence = [](ry_ni* ni, ry_msg* msg) { relay_of(ni).fence(*msg); };
    table.poll = [](ry_ni* ni, std::int64_t now_ns) {
        return bond_of(ni).poll(TimePoint{Duration{now_ns}}) ? 1 : 0;
    };
    table.arm = [](ry_ni* ni) { return bond_of(ni).arm().time_since_epoch().count(); };
    table.query = [](ry_ni* ni, const ry_process* peer, ry_link_facts* facts) {
        return relay_of(ni).query(*peer, *facts) ? RY_OK : RY_FAILED;
    };
    table.ctl = control;
    table.register_memory = [](ry_ni* ni, const ry_region* region, ry_error* error) {
        return relay_of(ni).register_memory(*region, *error);
    };
    table.deregister_memory = [](ry_ni* ni, const ry_region* region) {
        relay_of(ni).deregister_memory(*region);
    };
    table.show = [](ry_ni* ni, const ry_report* report) { bond_of(ni).show(*report); };
    table.command = obey;
    return table;
}

}  // namespace
}  // namespace railyard::bond

const ry_lnd* ry_lnd_entry() {
    static const ry_lnd table = railyard::bond::make_table();
    return &table;
}
