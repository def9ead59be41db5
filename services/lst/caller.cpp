#include "services/lst/caller.hpp"

#include <algorithm>

#include "services/support/random_id.hpp"

namespace railyard::lst {
namespace {

constexpr Duration deadline_check_interval = 100ms;

}  // namespace

Caller::Caller(Node& node, Tally& tally)
    : node_{node},
      tally_{tally},
      // A reply to an earlier process, or to another caller on this node, must match nothing here.
      last_id_{support::random_id() << (64 - support::id_bits)},
      endpoint_{node.open([this](const Event& event) { handle(event); },
                          {.max_pending = most_calls * part_count + 1})} {}

Errc Caller::call(const Call& call, std::shared_ptr<Owner> owner) {
    if (rpcs_.in_use() == most_calls) return Errc::queue_full;
    const std::size_t index = rpcs_.take();
    Rpc& rpc = rpcs_[index];
    rpc = {call, {.tag = call.tag}, std::move(owner), {}, node_.now() + call.timeout};

    const auto track = [&](Part part, const Result<Ticket>& ticket) {
        if (!ticket) fail(rpc, ticket.error().code);
        if (ticket) rpc.pending.at(part) = *ticket;
        return static_cast<bool>(ticket);
    };
    const auto expose = [&](Part part, const Buffer& memory, Access access, auto id_field) {
        rpc.call.request.set(id_field, ++last_id_);
        return track(part, endpoint_.post({.portal = reply_portal,
                                           .match_bits = last_id_,
                                           .from = call.to,
                                           .memory = memory,
                                           .access = access,
                                           .user = index * part_count + part}));
    };
    if (!expose(reply, rpc.answer.reply.bytes, Access::put, field::reply_id)) {
        rpc.owner.reset();
        rpcs_.give_back(index);
        return rpc.answer.error;
    }
    if (call.bulk.empty() || expose(bulk, call.bulk, call.access, field::bulk_id)) {
        ++tally_.sent;
        track(request, endpoint_.put({.to = call.to,
                                      .portal = portal_of(call.service),
                                      .match_bits = static_cast<std::uint64_t>(call.service),
                                      .data = rpc.call.request.bytes,
                                      .timeout = call.timeout,
                                      .acknowledged = false,
                                      .user = index * part_count + request}));
    }
    watch_deadlines();
    return Errc::none;
}

void Caller::cancel(const Owner& owner) {
    for (Rpc& rpc : rpcs_.all()) {
        if (rpc.owner.get() == &owner) fail(rpc, Errc::cancelled);
    }
}

void Caller::handle(const Event& event) {
    if (event.kind == EventKind::peer_ended) return;
    if (event.kind == EventKind::alarm) return expire();
    const std::size_t index = event.user / part_count;
    const auto part = static_cast<Part>(event.user % part_count);
    Rpc& rpc = rpcs_[index];

    const bool is_unwanted = part == bulk && rpc.is_refused;
    if (!event.ok() && !is_unwanted) {
        fail(rpc, event.error);
    } else if (event.kind == EventKind::put_received && part == reply) {
        replied(rpc, event);
    } else if (!event.is_final() && rpc.call.service == Service::brw && !is_unwanted &&
               event.length.count() != rpc.call.bulk.size()) {
        fail(rpc, Errc::protocol);
    }
    if (!event.is_final()) return;
    rpc.pending.at(part) = Ticket::none;
    if (std::ranges::count(rpc.pending, Ticket::none) == part_count) finish(index);
}

/// It may have overtaken the bulk data, which is awaited unless the server has refused.
void Caller::replied(Rpc& rpc, const Event& event) {
    const Message& message = rpc.answer.reply;
    if (event.length != Message::size || !message.is_reply_from(rpc.call.service))
        return fail(rpc, Errc::protocol);
    rpc.is_refused = message.get(field::status) != Status::ok;
    if (rpc.is_refused && rpc.pending[bulk] != Ticket::none) endpoint_.cancel(rpc.pending[bulk]);
}

void Caller::fail(Rpc& rpc, Errc error) {
    if (rpc.answer.error != Errc::none) return;
    rpc.answer.error = error;
    if (error != Errc::cancelled) ++(error == Errc::timed_out ? tally_.expired : tally_.rpc_errors);
    for (const Ticket ticket : rpc.pending) {
        if (ticket != Ticket::none) endpoint_.cancel(ticket);
    }
}

void Caller::finish(std::size_t index) {
    const std::shared_ptr<Owner> owner = std::move(rpcs_[index].owner);
    const Answer answer = rpcs_[index].answer;
    rpcs_.give_back(index);
    owner->answered(answer);
}

void Caller::watch_deadlines() {
    if (!is_watching_) is_watching_ = static_cast<bool>(endpoint_.alarm(deadline_check_interval));
}

void Caller::expire() {
    is_watching_ = false;
    const TimePoint now = node_.now();
    for (Rpc& rpc : rpcs_.all()) {
        if (rpc.owner && rpc.deadline <= now) fail(rpc, Errc::timed_out);
    }
    if (rpcs_.in_use() > 0) watch_deadlines();
}

}  // namespace railyard::lst
