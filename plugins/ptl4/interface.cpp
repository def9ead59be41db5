#include "plugins/ptl4/interface.hpp"

#include "railyard/error.hpp"

namespace railyard::ptl4 {
namespace {

constexpr Duration retry_interval = 1s;

}  // namespace

Interface::Interface(const ry_host& host, const ry_start& start)
    : context_{host, start}, device_{find_device(start.interface_name)} {
    context_.self.pid = start.pid;
    if (device_->descriptor() >= 0) watch_.emplace(host, device_->descriptor());
    catch_up();
    // With no adapter there is no library to ask. Any library takes these, and they are TCP ports too.
    if (context_.self.pid == 0)
        context_.self.pid = static_cast<std::uint32_t>(1024 + context_.random() % 3071);
}

void Interface::catch_up() {
    const DeviceState old = std::exchange(state_, device_->look());
    if (state_.adapter != old.adapter || state_.address != old.address)
        close("the device or its address is gone");
    if (rail_ || state_.state < RY_NI_DOWN) return;
    rail_.emplace(context_, open_adapter(state_.adapter, context_.settings.translate(context_.self.pid),
                                         context_.settings));
}

void Interface::follow_device() {
    const auto before = std::pair{state_, rail_.has_value()};
    retry_at_ = TimePoint::max();
    try {
        catch_up();
    } catch (const Failure& failure) {
        context_.log(RY_LOG_ERROR, failure.what());
        retry_at_ = context_.now + retry_interval;
    }
    if (before != std::pair{state_, rail_.has_value()}) context_.news.report_interface();
}

void Interface::close(const char* cause) {
    if (rail_) rail_->abandon({RY_SIDE_LOCAL, cause});
    rail_.reset();
}

void Interface::describe(ry_ni_info& info) const {
    info.state = rail_ ? state_.state : std::min(state_.state, RY_NI_NO_ADDRESS);
    if (rail_) info.nid = context_.self.nid;
    info.pid = context_.self.pid;
    info.prefix_bits = state_.prefix_bits;
    info.numa_node = state_.numa_node;
    info.bits_per_second = state_.bits_per_second;
    // The driver applies `credits` itself, so that stopped peers cannot hold them all.
    info.peer_credits = info.extended_peer_credits = context_.settings.peer_credits;
}

void Interface::send(const ry_link& link, std::span<ry_msg* const> msgs) {
    if (rail_) return rail_->send(link, msgs);
    context_.news.report(link.peer, {RY_SIDE_LOCAL, "the adapter is not open"});
    for (ry_msg* msg : msgs) context_.news.finish(Work::take(*msg), RY_NEVER_LEFT);
}

void Interface::recv(std::uint64_t token, ry_msg* msg) {
    if (rail_ && rail_->recv(token, msg)) return;
    if (msg != nullptr) context_.news.finish(Work::take(*msg), RY_MAY_HAVE_ARRIVED);
}

void Interface::fence(ry_msg& msg) {
    Work& work = Work::of(msg);
    if (work.peer != nullptr) work.peer->fence(work);
}

bool Interface::poll(TimePoint now) {
    context_.now = now;
    if ((watch_ && watch_->take()) || now >= retry_at_) follow_device();
    const bool was_busy = rail_ && rail_->poll();
    if (rail_ && rail_->is_broken()) {
        context_.log(RY_LOG_ERROR,
                     "the Portals library lost events or refused a buffer; opening the adapter anew");
        close("the adapter failed");
        context_.news.report_interface();
        retry_at_ = now + retry_interval;
    }
    if (context_.news.is_empty()) return was_busy;
    context_.news.tell(context_.host);
    return true;
}

TimePoint Interface::arm() const {
    if (!context_.news.is_empty()) return {};
    return std::min(retry_at_, rail_ ? rail_->next_poll() : TimePoint::max());
}

bool Interface::query(const ry_process& process, ry_link_facts& facts) {
    const Peer* peer = rail_ ? rail_->find(process) : nullptr;
    return peer != nullptr && peer->query(facts);
}

void Interface::reset(const ry_process& process) {
    if (rail_) rail_->reset(process);
}

void Interface::show(const ry_report& report) const {
    if (rail_) rail_->show(report);
}

}  // namespace railyard::ptl4
