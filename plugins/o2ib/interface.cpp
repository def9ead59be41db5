#include "plugins/o2ib/interface.hpp"

#include <sys/socket.h>

#include "platform/descriptor.hpp"
#include "plugins/kit/report.hpp"

namespace railyard::o2ib {
namespace {

/// An adapter learns of a new address a moment after the kernel has it, so the first retries come soon.
constexpr Duration first_retry_pause = 2ms, longest_retry_pause = 250ms;
/// For the calls that revoke keys and destroy a queue pair, each of which may ask the firmware.
constexpr Duration teardown_time = 25ms;
constexpr int most_picks = 16;

/// A port that is free for TCP, since the node's tcp nets get the same PID.
std::uint32_t pick_pid() {
    const platform::Descriptor socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    platform::SocketAddress address{platform::IpAddress{}, 0};
    socklen_t size = platform::SocketAddress::size;
    if (!socket || ::bind(socket.get(), address.get(), size) != 0 ||
        ::getsockname(socket.get(), address.get(), &size) != 0) {
        throw Failure{platform::system_error("cannot pick a free port")};
    }
    return address.port() != RY_LUSTRE_PID ? address.port() : pick_pid();
}

/// librdmacm keeps each adapter open until it next lists them, and some cannot be removed while open.
void let_go_of_lost_adapters() {
    if (ibv_context** devices = rdma_get_devices(nullptr)) rdma_free_devices(devices);
}

}  // namespace

Interface::Interface(const ry_host& host, const ry_start& start)
    : name_{start.interface_name},
      net_{start.net_type, start.net_number},
      listens_{(start.flags & RY_START_DIAL_ONLY) == 0},
      context_{host, start},
      monitor_{platform::LinkMonitor::create().value()},
      monitor_watch_{host, monitor_.descriptor()} {
    if (name_.empty()) name_ = "ib0";  // As in the kernel.
    context_.self.pid = start.pid != 0 ? start.pid : pick_pid();
    if (!context_.settings.port_of(context_.self.pid)) {
        throw Failure{{Errc::bad_config, fmt::format("PID {} is not a port", context_.self.pid),
                       "on an o2ib net, use a PID from 1024 to 65535, or `--pid auto`"}};
    }
    read_netdev();
    if (has_address()) attach_at_start(start.pid == 0);
    reported_state_ = state();
}

void Interface::attach_at_start(bool picks_pid) {
    for (int picks = 1; !rail_; ++picks) {
        try {
            attach();
        } catch (const Failure& failure) {
            const Errc code = failure.error().code;
            // RoCE has no address on the adapter while the interface is switched off.
            if (code == Errc::bad_config && !netdev_.is_up) return;
            if (code != Errc::address_in_use || !picks_pid || picks == most_picks) throw;
            context_.self.pid = pick_pid();
        }
    }
}

Interface::~Interface() {
    if (rail_) rail_->linger();
    const Tally& tally = context_.tally;
    context_.log(
        RY_LOG_DEBUG,
        fmt::format("tally: messages={} noops={} doorbells={} work_requests={} receive_posts={} polls={} "
                    "sleeps={} binds={} registrations={} copies={} reads={}",
                    tally.messages, tally.noops, tally.doorbells, tally.work_requests, tally.receive_posts,
                    tally.polls, tally.sleeps, tally.binds, tally.registrations, tally.copies, tally.reads));
}

ry_ni_state Interface::state() const {
    if (netdev_.index == 0) return RY_NI_ABSENT;
    if (!has_address()) return RY_NI_NO_ADDRESS;
    if (!netdev_.is_up) return RY_NI_DOWN;
    if (!rail_) return RY_NI_ABSENT;
    return rail_->device().is_active() ? RY_NI_UP : RY_NI_DOWN;
}

void Interface::describe(ry_ni_info& info) const {
    info.state = state();
    if (info.state == RY_NI_UP || info.state == RY_NI_DOWN) {
        info.nid = context_.self.nid;
        info.prefix_bits = netdev_.prefix_bits;
    }
    info.pid = context_.self.pid;
    info.numa_node = rail_ ? rail_->device().numa_node() : -1;
    info.bits_per_second = rail_ ? rail_->device().bits_per_second() : 0;
    info.fence_ns = static_cast<std::uint64_t>((longest_grace + teardown_time).count());
    info.credits = info.extended_credits = context_.settings.credits;
    info.peer_credits = info.extended_peer_credits = context_.settings.peer_credits;
}

void Interface::read_netdev() {
    const platform::InterfaceState old = std::exchange(netdev_, monitor_.find(name_));
    if (netdev_.index != old.index || netdev_.address != old.address) {
        detach(netdev_.index != old.index ? "the device is gone" : "the address is gone");
        reported_state_.reset();  // A new address is news, even in the same state.
    }
    if (netdev_.address && has_address())
        context_.self.nid = wire::to_abi(Nid{net_, netdev_.address->bytes()});
    if (rail_ && netdev_.is_up && !old.is_up) rail_->device().query_port();
}

void Interface::attach() {
    rail_ = std::make_unique<Rail>(context_, name_, listens_);
    ++attachments_;
}

void Interface::detach(const char* cause) {
    if (!rail_) return;
    rail_->report_all({RY_SIDE_LOCAL, cause});
    rail_.reset();
}

void Interface::catch_up() {
    next_try_ = TimePoint::max();
    try {
        monitor_.update().value();
        read_netdev();
        if (rail_ && rail_->is_lost())
            detach(rail_->is_left() ? "the address has moved to another port" : "the adapter is gone");
        if (!rail_ && has_address()) {
            let_go_of_lost_adapters();
            attach();
        }
        last_error_.clear();
        retry_pause_ = {};
    } catch (const Failure& failure) {
        // No event says that an adapter has come, so keep looking.
        retry_pause_ = std::clamp(2 * retry_pause_, first_retry_pause, longest_retry_pause);
        next_try_ = context_.now + retry_pause_;
        if (retry_pause_ == longest_retry_pause && std::exchange(last_error_, failure.what()) != last_error_)
            context_.log(RY_LOG_WARNING, last_error_);
    }
}

bool Interface::poll(TimePoint now) {
    context_.now = now;
    bool has_worked = rail_ && rail_->poll();
    if (monitor_watch_.take() || next_try_ <= now || (rail_ && rail_->is_lost())) [[unlikely]] {
        catch_up();
        has_worked = true;
    }
    if (has_worked) {
        const ry_ni_state current = state();
        if (std::exchange(reported_state_, current) != current)
            context_.report({}, {RY_SIDE_LOCAL, {}, RY_NOTE_INTERFACE});
    }
    if (!context_.has_news()) return has_worked;
    context_.tell_engine();
    return true;
}

TimePoint Interface::arm() {
    if (context_.has_news() || (rail_ && rail_->is_lost())) return {};
    return rail_ ? std::min(rail_->arm(), next_try_) : next_try_;
}

void Interface::send(const ry_link& to, std::span<ry_msg* const> msgs) {
    if (rail_) return rail_->send(to, msgs);
    context_.report(to.peer, {RY_SIDE_LOCAL, "the interface has no adapter or no address"});
    for (ry_msg* msg : msgs) context_.finalize(*msg, RY_NEVER_LEFT);
}

void Interface::recv(std::uint64_t token, ry_msg* msg) {
    if (Transfer* transfer = context_.transfers.find(token)) {
        transfer->connection->answer(*transfer, msg);
    } else if (msg != nullptr) {
        context_.finalize(*msg, RY_MAY_HAVE_ARRIVED);
    }
}

void Interface::fence(ry_msg& msg) {
    Transfer* transfer = Context::transfer_of(msg);
    if (transfer == nullptr) return;
    if (transfer->connection == nullptr) return context_.finish(*transfer, RY_NEVER_LEFT);
    transfer->connection->fence(*transfer);
}

bool Interface::query(const ry_process& peer, ry_link_facts& facts) {
    Link* found = link(peer);
    if (found == nullptr || found->is_idle()) return false;
    found->query(facts);
    return true;
}

void Interface::reset(const ry_process& peer) {
    if (Link* found = link(peer)) found->reset();
}

void Interface::follow_address() {
    if (rail_) rail_->suspect_move();
}

void Interface::show(const ry_report& report) const {
    kit::add_row(
        report, "adapter",
        {kit::fact("name", rail_ ? rail_->device().name() : ""), kit::fact("attachments", attachments_)});
}

/// Without an adapter there is nothing to do: the next one registers a region when it first meets it.
void Interface::register_memory(const ry_region& region) {
    if (rail_ && region.length > 0) rail_->memory().registration_of(region);
}

void Interface::deregister_memory(const ry_region& region) {
    if (rail_) rail_->memory().forget(region);
}

}  // namespace railyard::o2ib
