// Making a connection, timing it and ending it.
#include "plugins/o2ib/connection.hpp"

#include <algorithm>
#include <cstring>

#include "plugins/kit/ip_net.hpp"
#include "plugins/o2ib/link.hpp"
#include "wire/nid.hpp"

namespace railyard::o2ib {
namespace {

constexpr std::uint8_t retry_for_ever = 7;
/// The kernel can miss an ARP reply that comes at once, and then looks again only when its time is up.
constexpr Duration resolve_slice = 20ms;
constexpr Duration shortest_grace = 2ms;

// The statuses of InfiniBand's connection manager.
constexpr int no_listener = 8;
constexpr int stale_connection = 10;

template <typename T>
void set_option(rdma_cm_id& id, int name, T value, std::string_view doing) {
    need_success(rdma_set_option(&id, RDMA_OPTION_ID, name, &value, sizeof value), doing);
}

int in_milliseconds(Duration time) { return static_cast<int>(time / 1ms); }

}  // namespace

Connection::Connection(Link& link, Adapter& adapter, Lane lane)
    : link_{link},
      adapter_{adapter},
      context_{adapter.context},
      peer_{link.peer()},
      lane_{lane},
      local_{wire::to_nid4(context_.self.nid), link.stamp()},
      remote_{wire::to_nid4(peer_.nid)} {}

Connection::~Connection() {
    if (queue_pair_) {
        queue_pair_->halt();
        adapter_.by_queue_pair.erase(queue_pair_->number());
    }
    // Some adapters keep a queue pair for as long as a window is bound to it.
    for (List<Transfer>* list : {&ready_, &waiting_}) {
        for (Transfer& transfer : *list) adapter_.memory.release(transfer.mapping);
    }
    queue_pair_.reset();
    for (List<Transfer>* list : {&urgent_, &ordinary_, &ready_, &waiting_}) {
        while (!list->empty()) {
            Transfer& transfer = list->front();
            context_.finish(transfer, transfer.step == Step::unsent ? RY_NEVER_LEFT : RY_MAY_HAVE_ARRIVED);
        }
    }
}

void Connection::begin_step(State state) {
    state_ = state;
    step_began_ = context_.now;
    link_.wake_at(step_began_ + context_.settings.connect_timeout);
}

void Connection::dial(const Proposal& proposal) {
    is_ours_ = true;
    terms_ = proposal.terms;
    remote_.stamp = proposal.peer_stamp;
    reads_ = adapter_.shape.reads;
    begin_step(State::resolving);
    attempt([&] {
        const Settings& settings = context_.settings;
        id_ = make_id(adapter_.events, this);
        const auto tos =
            lane_ == Lane::priority && settings.priority_tos ? settings.priority_tos : settings.tos;
        if (tos) set_option(*id_, RDMA_OPTION_ID_TOS, *tos, "cannot set the type of service");
        bind_source();
        resolve_address();
    });
}

void Connection::resolve_address() {
    sockaddr_in to = address_of(peer_.nid, context_.settings.port_of(peer_.pid).value_or(0));
    need_success(rdma_resolve_addr(id_.get(), nullptr, reinterpret_cast<sockaddr*>(&to),
                                   in_milliseconds(resolve_slice)),
                 "cannot resolve the peer's address");
}

void Connection::bind_source() {
    const Settings& settings = context_.settings;
    if (settings.use_privileged_port && (peer_.pid == RY_LUSTRE_PID || context_.self.pid == RY_LUSTRE_PID)) {
        set_option(*id_, RDMA_OPTION_ID_REUSEADDR, 1, "cannot share a source port");
        for (auto port = kit::highest_privileged_port; port >= kit::lowest_privileged_port; --port) {
            const int error = port == settings.service ? EADDRINUSE : bind_id(*id_, context_.self.nid, port);
            if (error == 0) return;
            if (error != EADDRINUSE) break;
        }
    }
    need_success(bind_id(*id_, context_.self.nid, 0), "cannot call from the interface's address");
}

void Connection::accept(CmId id, const Message& request, unsigned reads) {
    id_ = std::move(id);
    id_->context = this;
    remote_ = request.from;
    terms_ = lesser(request.terms, adapter_.shape.terms);
    reads_ = is_railyard(remote_.stamp) ? std::min(reads, adapter_.shape.reads) : 0;
    begin_step(State::accepting);
    attempt([&] {
        make_queue_pair();
        connect_queue_pair();
        greet(Type::accept, rdma_accept);
    });
    if (state_ != State::closed) return;
    const auto reject = encode(Reject{Reason::no_resources, local_.stamp, adapter_.shape.terms});
    rdma_reject(id_.get(), reject.data(), reject.size());
}

void Connection::make_queue_pair() {
    queue_pair_ = std::make_unique<QueuePair>(adapter_, *id_, terms_.depth);
    adapter_.by_queue_pair[queue_pair_->number()] = this;
}

void Connection::connect_queue_pair() {
    const Settings& settings = context_.settings;
    queue_pair_->connect(*id_, reads_, lane_ == Lane::priority ? settings.priority_sl : std::nullopt);
    credits_ = {terms_.depth, high_water(settings.peer_credits_hiw, settings.peer_credits, terms_.depth)};
}

void Connection::greet(Type type, int (*call)(rdma_cm_id*, rdma_conn_param*)) {
    const bool asks_for_lane = type == Type::connect && lane_ == Lane::priority;
    std::array<std::uint8_t, greeting_bytes> greeting{};
    encode({type, asks_for_lane ? priority_lane_flag : std::uint8_t{0}, local_, remote_, terms_},
           greeting.data());

    const bool is_shared = adapter_.shape.shared_receives > 0;
    rdma_conn_param offer{};
    offer.private_data = greeting.data();
    offer.private_data_len = greeting.size();
    offer.responder_resources = offer.initiator_depth = static_cast<std::uint8_t>(reads_);
    offer.flow_control = 1;
    offer.retry_count = context_.settings.retry_count;
    // This count is for the peer's sends, and its credits do not reserve buffers of a shared queue.
    offer.rnr_retry_count = is_shared ? retry_for_ever : context_.settings.rnr_retry_count;
    offer.srq = is_shared ? 1 : 0;
    offer.qp_num = queue_pair_->number();
    need_success(call(id_.get(), &offer), "cannot greet the peer");
}

void Connection::handle(const CmEvent& event) {
    if (state_ != State::closed) attempt([&] { advance(event); });
}

void Connection::advance(const CmEvent& event) {
    switch (event.type) {
        case RDMA_CM_EVENT_ADDR_RESOLVED:
            if (!adapter_.device.carries(*id_)) {
                adapter_.has_moved = true;
                return close({RY_SIDE_LOCAL, "the address is on another adapter now; see `dev_failover`"});
            }
            begin_step(State::resolving);
            return need_success(
                rdma_resolve_route(id_.get(), in_milliseconds(context_.settings.connect_timeout)),
                "cannot resolve a route to the peer");
        case RDMA_CM_EVENT_ROUTE_RESOLVED:
            begin_step(State::calling);
            make_queue_pair();
            return greet(Type::connect, rdma_connect);
        case RDMA_CM_EVENT_CONNECT_RESPONSE: return take_acceptance(event);
        case RDMA_CM_EVENT_ESTABLISHED: return establish();
        case RDMA_CM_EVENT_REJECTED: return take_rejection(event);
        case RDMA_CM_EVENT_ADDR_ERROR:
            if (event.status == -ETIMEDOUT) return resolve_address();

            return close({RY_SIDE_UNKNOWN, "the peer's address cannot be resolved"});
        case RDMA_CM_EVENT_ROUTE_ERROR:
            return close({RY_SIDE_UNKNOWN, "the fabric has no route to the peer"});
        case RDMA_CM_EVENT_UNREACHABLE:
        case RDMA_CM_EVENT_CONNECT_ERROR: return close({RY_SIDE_UNKNOWN, "the call did not go through"});
        case RDMA_CM_EVENT_DISCONNECTED: return close({RY_SIDE_REMOTE, "the peer disconnected"});
        default: return;
    }
}

void Connection::take_acceptance(const CmEvent& event) {
    Message reply;
    if (const char* fault = decode(event.data(), reply, adapter_.fragments))
        return close({RY_SIDE_REMOTE, fmt::format("the peer accepted with {}", fault)});
    if (reply.type != Type::accept || reply.to != local_ || reply.from.nid != remote_.nid ||
        !is_within(reply.terms, terms_)) {
        return close(
            {RY_SIDE_REMOTE, "the peer accepted under another name, or on terms that we did not offer"});
    }
    remote_ = reply.from;
    terms_ = reply.terms;
    reads_ = is_railyard(remote_.stamp) ? std::min(reads_, event.reads) : 0;
    connect_queue_pair();
    if (rdma_establish(id_.get()) != 0) return close({RY_SIDE_REMOTE, "the peer withdrew its acceptance"});
    establish();
}

void Connection::take_rejection(const CmEvent& event) {
    if (state_ != State::calling) return close({RY_SIDE_REMOTE, "the peer gave up its call"});
    if (event.status == no_listener) return close({RY_SIDE_REMOTE, "nobody listens there", RY_NOTE_REFUSED});
    const auto reject =
        event.status == stale_connection ? Reject{Reason::stale} : decode_reject(event.data());
    if (!reject)
        return close({RY_SIDE_REMOTE, fmt::format("the call was rejected with status {}", event.status)});
    abandon();
    link_.rejected(*this, *reject);
}

void Connection::establish() {
    if (state_ == State::established) return;
    state_ = State::established;
    last_sent_ = context_.now;
    const bool is_lowered =
        terms_.depth < context_.settings.peer_credits || terms_.fragments < most_fragments;
    context_.log(is_lowered ? RY_LOG_INFO : RY_LOG_DEBUG,
                 fmt::format("connected to {}{}: queue depth {}, {} fragments, {} RDMA reads", link_.name(),
                             lane_ == Lane::priority ? " for priority messages" : "", terms_.depth,
                             terms_.fragments, reads_));
    link_.established(*this);
}

void Connection::abandon() {
    state_ = State::closed;
    unlink();
}

void Connection::close(const Fault& fault) {
    if (state_ == State::closed) return;
    const bool was_in_use = is_established();
    abandon();
    link_.lost(*this, fault, was_in_use);
}

TimePoint Connection::check() {
    const Settings& settings = context_.settings;
    const TimePoint now = context_.now;
    // Whatever starts later has a later deadline than this, so that no message needs to set the alarm.
    TimePoint next = now + settings.timeout;
    const auto expect = [&](TimePoint deadline, ry_side side, const char* cause) {
        if (deadline <= now) close({side, cause});
        next = std::min(next, deadline);
    };
    if (!is_established()) {
        expect(step_began_ + settings.connect_timeout, RY_SIDE_UNKNOWN, "the call got no answer in time");
        return next;
    }
    if (is_sending())
        expect(queue_pair_->waiting_since() + settings.timeout, RY_SIDE_UNKNOWN,
               "the peer's adapter is silent");
    for (const List<Transfer>* list : {&urgent_, &ordinary_, &ready_, &waiting_}) {
        for (const Transfer& transfer : *list) {
            expect(transfer.deadline, RY_SIDE_UNKNOWN,
                   transfer.is_fenced ? "it was broken to take a buffer back" : "a message timed out");
        }
    }
    if (settings.keepalive == Duration::zero()) return next;
    if (last_sent_ + settings.keepalive <= now) {
        last_sent_ = now;
        owes_keepalive_ = true;
        wake();
    }
    return std::min(next, last_sent_ + settings.keepalive);
}

void Connection::query(ry_link_facts& facts) {
    TimePoint since = step_began_;
    if (is_established()) {
        facts.moved_bytes += queue_pair_->confirmed_bytes() + received_bytes_;
        // With nothing in flight, a dead host and a slow process look alike. The next query will know.
        if (queue_pair_->is_idle()) {
            queue_pair_->knock();
            attempt([&] { queue_pair_->post(); });
        }
        since = queue_pair_->waiting_since();
    }
    facts.silent_ns = std::max(facts.silent_ns, static_cast<std::uint64_t>((context_.now - since).count()));
}

void Connection::fence(Transfer& transfer) {
    if (transfer.step == Step::unsent) {
        wake();  // It may have been in the way of others.
        return context_.finish(transfer, RY_NEVER_LEFT);
    }
    // The adapter has not seen its memory yet. The peer will be told that the data is not coming.
    if (transfer.step == Step::put_answer) return context_.let_go(transfer, RY_MAY_HAVE_ARRIVED);
    if (state_ == State::closed) return;
    transfer.is_fenced = true;
    transfer.deadline = context_.now + std::clamp(8 * queue_pair_->pace(), shortest_grace, longest_grace);
    link_.wake_at(transfer.deadline);
}

}  // namespace railyard::o2ib
