#include "plugins/socket/interface.hpp"

#include <fmt/core.h>

#include "platform/device.hpp"

namespace railyard::socklnd {
namespace {

constexpr Duration retry_interval = 1s;

}  // namespace

Interface::Interface(const ry_host& host, const ry_start& start)
    : name_{start.interface_name},
      net_{start.net_type, start.net_number},
      monitor_{platform::LinkMonitor::create().value()},
      context_{host, start, monitor_},
      arp_{context_.loop, context_.settings.fix_arp},
      links_{context_},
      task_{context_.loop, [this](std::uint32_t) { follow_device(); }} {
    context_.listens = (start.flags & RY_START_DIAL_ONLY) == 0 && context_.settings.accept != Accept::none;
    const std::uint32_t pid = start.pid != 0 ? start.pid : context_.ports.pick_pid().value();
    context_.self.pid = pid;
    if (!context_.ports.port_of(pid)) {
        throw Failure{{Errc::bad_config, fmt::format("PID {} is not a TCP port", pid),
                       "on a tcp net, use a PID from 1024 to 65535, or `--pid auto`"}};
    }
    if (context_.settings.tls_files.any())
        context_.keyring.emplace(context_.loop, context_.settings.tls_files);
    if (!task_.watch(monitor_.descriptor(), RY_READABLE))
        throw Failure{platform::system_error("cannot watch netlink", ENOMEM)};
    catch_up().value();
}

void Interface::follow_device() {
    const auto before = std::pair{state_, is_attached_};
    const Result<void> updated = monitor_.update();
    if (const Result<void> result = updated ? catch_up() : updated; !result) {
        context_.loop.log(RY_LOG_ERROR, result.error().to_string());
        task_.wake_at(context_.loop.now() + retry_interval);
    }
    if (before != std::pair{state_, is_attached_}) context_.loop.report_interface();
}

Result<void> Interface::catch_up() {
    const int family = context_.settings.address_family;
    if (name_.empty()) name_ = monitor_.first_usable(family);
    const platform::InterfaceState old = std::exchange(state_, monitor_.find(name_, family));
    if (state_.index != old.index || state_.address != old.address) {
        is_attached_ = false;
        acceptor_.reset();
        neighbours_.clear();
        links_.close_all(
            {RY_SIDE_LOCAL, state_.index != old.index ? "the device is gone" : "the address is gone"});
        numa_node_ = platform::numa_node(state_.device);
    }
    // Asking waits for the kernel's lock on all devices, so never ask when a rail has just failed.
    if (state_.is_up && state_ != old) context_.bits_per_second = platform::bits_per_second(state_.device);
    if (!state_.address) return {};
    check_arp();
    if (acceptor_ && acceptor_->twin() != nullptr)
        std::ignore = context_.ports.steer(*acceptor_->twin(), state_);
    return is_attached_ ? Result<void>{} : attach(*state_.address);
}

Result<void> Interface::attach(const platform::IpAddress& address) {
    context_.self.nid = wire::to_abi(Nid{net_, address.bytes()});
    context_.device = state_.device;
    if (context_.keyring) {
        if (auto named = context_.keyring->check(wire::from_abi(context_.self.nid)); !named) return named;
    }
    if (context_.self.pid == RY_LUSTRE_PID) {
        if (auto clear = context_.ports.keep_clear_of_kernel(context_.self.nid, false); !clear) return clear;
        context_.holds_standard_port = context_.listens;
    }
    if (context_.listens) {
        auto sockets = context_.ports.listen(address, state_, context_.self.pid);
        if (!sockets) return sockets.error();
        acceptor_.emplace(context_, links_, std::move(*sockets));
    }
    is_attached_ = true;
    return {};
}

void Interface::check_arp() {
    if (!state_.address || state_.address->family() != AF_INET) return;
    std::vector<std::string> devices = monitor_.neighbours(state_);
    if (std::exchange(neighbours_, devices) == devices || devices.empty()) return;
    devices.insert(devices.begin(), state_.device);
    arp_.check(devices);
}

void Interface::describe(ry_ni_info& info) const {
    if (is_attached_) {
        info.state = state_.is_up ? RY_NI_UP : RY_NI_DOWN;
        info.nid = context_.self.nid;
        // A lease of DHCPv6 has no prefix, but its link nearly always has one of 64 bits.
        info.prefix_bits = state_.prefix_bits == 128 ? 64 : state_.prefix_bits;
    } else {
        info.state = state_.index == 0 ? RY_NI_ABSENT : RY_NI_NO_ADDRESS;
    }
    info.pid = context_.self.pid;
    info.numa_node = numa_node_;
    info.bits_per_second = context_.bits_per_second;
    info.credits = context_.settings.credits;
    info.peer_credits = context_.settings.peer_credits;
    info.extended_credits = context_.settings.extended_credits;
    info.extended_peer_credits = context_.settings.extended_peer_credits;
    if (context_.keyring) info.flags = RY_NI_ENCRYPTED;
}

void Interface::send(const ry_link& to, std::span<ry_msg* const> msgs) {
    Link* link = links_.find(to.peer);
    if (link != nullptr && link->is_established()) [[likely]] {
        return link->send(to.flags, msgs);
    }
    if (is_attached_ && (to.flags & RY_LINK_NO_DIAL) == 0) {
        return (link != nullptr ? *link : links_.add(to.peer)).send(to.flags, msgs);
    }
    if (!is_attached_) context_.loop.report(to.peer, {RY_SIDE_LOCAL, "the interface has no address"});
    for (ry_msg* msg : msgs) context_.loop.finish(Message::take(*msg), RY_NEVER_LEFT);
}

void Interface::recv(std::uint64_t token, ry_msg* msg) {
    if (const auto found = context_.connections.find(token); found != context_.connections.end()) {
        found->second->accept(msg);
    } else if (msg != nullptr) {
        context_.loop.finish(Message::take(*msg), RY_MAY_HAVE_ARRIVED);
    }
}

void Interface::fence(ry_msg& msg) {
    Message& message = Message::of(msg);
    if (message.holder != nullptr) message.holder->fence(message);
}

bool Interface::query(const ry_process& peer, ry_link_facts& facts) {
    Link* link = links_.find(peer);
    if (link != nullptr) link->query(facts);
    return link != nullptr;
}

bool Interface::vouches(const ry_claim& claim) {
    const Link* link = links_.find(claim.peer);
    return link != nullptr && link->has_proved(wire::from_abi(claim.nid));
}

void Interface::show(const ry_report& report) const {
    if (context_.keyring) context_.keyring->show(report);
}

bool Interface::command(kit::Words words) {
    if (!context_.keyring || words.size() != 1 || std::string_view{words[0]} != "reload-keys") return false;
    context_.keyring->reload(is_attached_ ? std::optional{wire::from_abi(context_.self.nid)} : std::nullopt);
    return true;
}

void Interface::reset(const ry_process& peer) {
    if (Link* link = links_.find(peer)) link->close(std::nullopt);
}

}  // namespace railyard::socklnd
