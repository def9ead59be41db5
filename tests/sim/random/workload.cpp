#include "tests/sim/random/workload.hpp"

#include <algorithm>

namespace railyard::sim {

namespace {

constexpr Portal eager_portal{1};
constexpr Portal request_portal{2};
constexpr Portal lazy_portal{3};
constexpr Bytes largest_request = 8_KiB;
/// Far longer than all the faults of a run.
constexpr Duration patience = 90s;

/// Whether the promises leave no way for an operation between these two to be lost.
bool is_dependable(const Host& from, const Host& to) {
    return from.config().extensions && to.config().extensions && !to.config().dial_only;
}

}  // namespace

void Workload::start(Host& host) {
    host.start();
    host.node().set_lazy(request_portal).value();
    host.node().set_lazy(lazy_portal).value();
    post_request_buffer(host);
    for (const Host& other : simulation_.hosts()) {
        if (&other != &host && random_.percent(30)) host.node().add_peer(other.home_address()).value();
    }
}

void Workload::post_request_buffer(Host& host) {
    Posted& posted = host.post({.size = largest_request * random_.between(1, 16),
                                .portal = request_portal,
                                .ignore_bits = ~std::uint64_t{0},
                                .access = Access::put,
                                .uses = Post::unlimited,
                                .max_size = largest_request,
                                .shape = draw_shape()});
    posted.then = [this, &host] {
        if (!is_wound_up_ && !host.is_closing()) post_request_buffer(host);
    };
}

void Workload::step() {
    Host& from = draw_host();
    Host* to = &draw_host();
    while (to == &from && random_.percent(95)) to = &draw_host();
    if (!from.is_running()) return;

    const std::uint64_t choice = random_.below(100);
    if (choice < 7) return contend(*to);
    if (choice < 11) return relay(from, *to);
    if (choice < 45) return exchange(from, *to, draw_size());
    if (choice < 55) return misfit(from, *to);
    if (choice < 63) return post_late(from, *to);
    if (choice < 69) return share_window(from, *to);
    if (choice < 77) return burst(from, *to);
    if (choice < 83) return converse(from, *to, static_cast<unsigned>(random_.between(1, 20)));
    if (choice < 95) return cancel_something();
    if (choice < 98) return inquire(from, *to);
    if (choice < 99) {
        from.alarm(random_.spread(1us, 100ms));
        return;
    }
    from.reopen();
    post_request_buffer(from);
}

void Workload::exchange(Host& from, Host& to, Bytes size) {
    const Request request = draw_request(from, to, size);
    if (to.is_running()) to.post(offer_for(request));
    submit(from, to, request);
}

void Workload::misfit(Host& from, Host& to) {
    Request request = draw_request(from, to, draw_size());
    Offer offer = offer_for(request);
    offer.size = Bytes{random_.between(0, request.size.count())};
    offer.truncate = random_.percent(60);
    request.is_sure = request.is_sure && offer.truncate;
    if (random_.percent(20)) {
        request.is_sure = false;
    } else if (to.is_running()) {
        to.post(offer);
    }
    submit(from, to, request);
}

void Workload::post_late(Host& from, Host& to) {
    Request request = draw_request(from, to, draw_size());
    request.portal = lazy_portal;
    from.put(to, request);
    simulation_.world().after(random_.spread(10us, 300ms), [this, &to, offer = offer_for(request)] {
        if (to.is_running() && !to.is_closing() && !is_wound_up_) to.post(offer);
    });
}

void Workload::share_window(Host& from, Host& to) {
    const std::uint64_t parts = random_.between(2, 6);
    Request request = draw_request(from, to, draw_size() / parts);
    const Bytes part = request.size + 1_B;
    if (to.is_running()) {
        to.post({.size = part * parts,
                 .match_bits = request.match_bits,
                 .ignore_bits = 0xff,
                 .placement = Placement::at_its_offset,
                 .uses = random_.pick({parts, Post::unlimited}),
                 .shape = draw_shape()});
    }
    for (std::uint64_t i = 0; i < parts; ++i, ++request.match_bits, request.offset += part)
        submit(from, to, request);
}

void Workload::burst(Host& from, Host& to) {
    const Bytes largest = random_.pick({64_B, largest_request});
    for (std::uint64_t left = random_.spread(2, 300); left > 0; --left) {
        Request request = draw_request(from, to, random_.spread(1_B, largest));
        request.portal = request_portal;
        request.shape = {};
        from.put(to, request);
    }
}

void Workload::converse(Host& from, Host& to, unsigned rounds) {
    if (rounds == 0 || !from.is_running() || from.is_closing() || is_wound_up_) return;
    Request request = draw_request(from, to, random_.spread(1_B, largest_request));
    request.portal = request_portal;
    from.put(to, request).then = [this, &from, &to, rounds] { converse(from, to, rounds - 1); };
}

void Workload::inquire(Host& from, const Host& to) {
    from.thaw();
    const Duration timeout = random_.spread(100us, 20ms);
    const PeerId peer = draw_name(from, to);
    const TimePoint deadline = simulation_.now() + timeout;
    const auto reply =
        random_.percent(50) ? from.node().ping(peer, timeout) : from.node().discover(peer, timeout);
    from.was_busy();
    const auto is_its_own = [&](const Nid& nid) { return to.has_had(nid); };
    if (simulation_.now() > deadline + Process::longest_delay ||
        (reply && !std::ranges::all_of(reply->address.nids, is_its_own))) {
        simulation_.world().violation("{} got a late or wrong answer to a ping", from.name());
    }
}

void Workload::cancel_something() {
    const auto cancel_a_recent_one = [this](auto& records) {
        if (records.empty()) return;
        auto& work = records[records.size() - random_.spread(1, records.size())];
        if (work.owner->ended || work.submitted <= work.owner->last_closed) return;
        simulation_.hosts()[work.owner->host->number() - 1].cancel(work);
    };
    if (random_.percent(70)) {
        cancel_a_recent_one(simulation_.checker().operations());
    } else {
        cancel_a_recent_one(simulation_.checker().posted());
    }
}

void Workload::exchange_all_round() {
    for (Host& from : simulation_.hosts()) {
        for (Host& to : simulation_.hosts()) exchange(from, to, random_.spread(1_B, 64_KiB));
    }
}

void Workload::wind_up() {
    is_wound_up_ = true;
    for (Host& host : simulation_.hosts()) {
        host.node().set_lazy(request_portal, false).value();
        host.node().set_lazy(lazy_portal, false).value();
    }
}

void Workload::submit(Host& from, Host& to, const Request& request) {
    Operation& operation = random_.percent(55) ? from.put(to, request) : from.get(to, request);
    if (random_.percent(5)) operation.then = [this] { cancel_something(); };
}

Request Workload::draw_request(const Host& from, const Host& to, Bytes size) {
    Request request{
        .size = size, .portal = eager_portal, .match_bits = ++match_bits_ << 8U, .shape = draw_shape()};
    request.is_sure = is_dependable(from, to) && to.is_running() && random_.percent(85);
    request.timeout = request.is_sure ? patience : random_.spread(100us, 3s);
    request.acknowledged = random_.percent(90);
    request.peer = draw_name(from, to);
    return request;
}

PeerId Workload::draw_name(const Host& from, const Host& to) {
    const bool may_use_any_nid = from.config().multi_rail && to.config().multi_rail && random_.percent(15);
    const Address address = to.home_address();
    return {address.nids[may_use_any_nid ? random_.below(address.nids.size()) : 0], address.pid};
}

Offer Workload::offer_for(const Request& request) {
    return {.size = request.size + Bytes{random_.pick({0U, 0U, 100U})},
            .portal = request.portal,
            .match_bits = request.match_bits,
            .placement = random_.pick({Placement::appended, Placement::at_its_offset}),
            .at_front = random_.percent(20),
            .shape = draw_shape()};
}

Bytes Workload::draw_size() {
    const std::uint64_t choice = random_.below(100);
    Bytes size = random_.spread(1_B, 256_KiB);
    if (choice < 30) size = random_.spread(128_KiB, 5_MiB);
    if (choice < 10) {
        const Bytes edge = random_.pick({1_B, Bytes{RY_INLINE_BYTES}, 256_KiB, Bytes{RY_MTU_BYTES}});
        size = edge + Bytes{random_.below(3)} - 1_B;
    }
    if (size > budget_) return random_.spread(1_B, 16_KiB);
    budget_ -= size;
    return size;
}

Shape Workload::draw_shape() {
    return {.segments = random_.percent(75) ? 1 : static_cast<unsigned>(random_.spread(2, RY_MAX_SEGMENTS)),
            .registered = random_.percent(15)};
}

Host& Workload::draw_host() { return simulation_.hosts()[random_.below(simulation_.hosts().size())]; }

}  // namespace railyard::sim
