#include "tests/sim/driver/driver.hpp"

#include <algorithm>
#include <cstdio>
#include <numeric>

#include "tests/sim/driver/interface.hpp"
#include "wire/nid.hpp"

namespace railyard::sim {

namespace {

constexpr std::array<ry_net_type, 2> net_types{{
    {"tcp", wire::tcp_type, RY_ADDRESS_IP},
    {"maglev", maglev_type, RY_ADDRESS_NUMBER},
}};

Interface& interface_of(ry_ni* ni) { return *reinterpret_cast<Interface*>(ni); }

}  // namespace

std::uint64_t DriverStatistics::sent() const {
    return std::accumulate(sent_by_kind.begin(), sent_by_kind.end(), std::uint64_t{0});
}

void Trap::consider(Frame& frame, Kind kind) {
    const bool can_be_kept = frame.role == Frame::Role::message;
    if (kind != kind_ || left_ == 0 || (way_ != Way::loses && !can_be_kept)) return;
    --left_;
    ++caught_;
    frame.is_lost = way_ != Way::repeats;
    if (way_ != Way::loses) frame.trap = this;
}

void Trap::keep(Port& destination, std::shared_ptr<Frame> frame) {
    kept_.emplace_back(&destination, std::move(frame));
    if (is_released_) release();
}

void Trap::release() {
    left_ = 0;
    is_released_ = true;
    for (auto& [port, frame] : std::exchange(kept_, {})) {
        if (port->interface() != nullptr) port->interface()->deliver_late(std::move(frame));
    }
}

void Trap::pass_off(const Port& from, const Port& to) const {
    const Frame& kept = *kept_.at(0).second;
    const auto copy = std::make_shared<Frame>();
    copy->last_hop = PeerId{from.nid(), kept.last_hop.pid};
    copy->next_hop = PeerId{to.nid(), kept.next_hop.pid};
    copy->header = kept.header;
    copy->header.src = wire::to_abi(from.nid(), kept.last_hop.pid);
    copy->header.dest = wire::to_abi(to.nid(), kept.next_hop.pid);
    if (Interface* const receiver = to.interface()) receiver->deliver_late(copy);
}

Driver::Driver(Network& network, std::vector<Port*> ports, const DriverSpec& spec, std::function<void()> wake)
    : network_{network}, ports_{std::move(ports)}, spec_{spec}, wake_{std::move(wake)} {
    table_.driver = this;
    table_.size = sizeof(ry_lnd);
    table_.abi = RY_LND_ABI;
    table_.name = "sim";
    table_.summary = "Simulated rails";
    table_.net_types = net_types.data();
    table_.net_type_count = net_types.size();
    table_.startup = startup;
    table_.shutdown = [](ry_ni* ni) { delete &interface_of(ni); };
    table_.describe = [](ry_ni* ni, ry_ni_info* info) { *info = interface_of(ni).describe(); };
    table_.send = [](ry_ni* ni, const ry_link* link, ry_msg* const* msgs, std::size_t count) {
        return interface_of(ni).send(*link, {msgs, count});
    };
    table_.recv = [](ry_ni* ni, std::uint64_t token, ry_msg* msg) { interface_of(ni).recv(token, msg); };
    table_.fence = [](ry_ni* ni, ry_msg* msg) { interface_of(ni).fence(*msg); };
    table_.poll = [](ry_ni* ni, std::int64_t) { return interface_of(ni).poll() ? 1 : 0; };
    table_.arm = [](ry_ni* ni) { return interface_of(ni).arm(); };
    table_.ctl = [](ry_ni* ni, ry_command command, const void* argument) {
        if (command == RY_CTL_VOUCH) return RY_OK;
        if (command != RY_CTL_RESET_LINK) return RY_UNSUPPORTED;
        interface_of(ni).reset_link(*static_cast<const ry_process*>(argument));
        return RY_OK;
    };
    table_.register_memory = [](ry_ni* ni, const ry_region* region, ry_error*) {
        interface_of(ni).custody().add_region(*region);
        return RY_OK;
    };
    table_.deregister_memory = [](ry_ni* ni, const ry_region* region) {
        interface_of(ni).custody().remove_region(*region);
    };
    if (!spec.answers_queries) return;
    table_.query = [](ry_ni* ni, const ry_process* peer, ry_link_facts* facts) {
        return interface_of(ni).query(*peer, *facts);
    };
}

ry_status Driver::startup(const ry_lnd* self, const ry_host* host, const ry_start* start, ry_ni** ni,
                          ry_error* error) {
    Driver& driver = of(*self);
    // A bond's second slave is "rail0:1".
    const std::string_view name = start->interface_name;
    Port* const port = driver.find_port(name.substr(0, name.find(':')));
    if (port == nullptr) {
        std::snprintf(error->cause, sizeof error->cause, "there is no rail '%s'", start->interface_name);
        return RY_BAD_CONFIG;
    }
    driver.interfaces_.push_back(new Interface{driver, *port, name.ends_with(":1") ? 1U : 0U, *host, *start});
    *ni = reinterpret_cast<ry_ni*>(driver.interfaces_.back());
    return RY_OK;
}

Port* Driver::find_port(std::string_view name) const {
    const auto port =
        std::ranges::find_if(ports_, [&](const Port* each) { return each->rail().name() == name; });
    return port == ports_.end() ? nullptr : *port;
}

void Driver::end_mischief() {
    loss_percent_ = 0;
    for (Trap& trap : traps_) trap.release();
}

bool Driver::touches(std::span<const std::byte> memory) const {
    return std::ranges::any_of(interfaces_, [&](Interface* each) { return each->custody().touches(memory); });
}

std::size_t Driver::holdings() const {
    std::size_t total = 0;
    for (const Interface* interface : interfaces_) total += interface->holdings();
    return total;
}

bool Driver::awaits_a_silent_host() const {
    return std::ranges::any_of(interfaces_, &Interface::awaits_a_silent_host);
}

void Driver::sever() {
    for (Interface* interface : interfaces_) interface->sever();
}

void Driver::note_sent(Frame& frame) {
    const Kind kind = frame.role == Frame::Role::fetched ? Kind::data : kind_of(frame.header);
    ++statistics_.sent_by_kind[static_cast<std::size_t>(kind)];
    if (is_request(kind)) {
        const std::uint64_t seq = Stamp::of(frame.header).seq;
        statistics_.lowest_seq = std::min(statistics_.lowest_seq, seq);
        statistics_.highest_seq = std::max(statistics_.highest_seq, seq);
    }
    frame.is_lost = frame.role == Frame::Role::message && network_.world().random().percent(loss_percent_);
    for (Trap& trap : traps_) {
        if (!frame.is_lost && frame.trap == nullptr) trap.consider(frame, kind);
    }
}

void Driver::forget(const Interface& interface) {
    std::erase(interfaces_, &interface);
    if (interfaces_.empty()) time_alone_ = {};
}

}  // namespace railyard::sim
