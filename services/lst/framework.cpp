#include "services/lst/framework.hpp"

namespace railyard::lst {
namespace {

/// Counters are cut to the width of their fields, and the console takes differences.
std::uint32_t wrapped(std::integral auto count) { return static_cast<std::uint32_t>(count); }

/// All but its servers.
TestPlan plan_of(const Message& test) {
    return {.transfer = test.get(field::test_service) == Service::brw ? transfer_of_test(test) : std::nullopt,
            .concurrency = test.get(field::test_concurrency),
            .loops = test.get(field::test_loops),
            .features = test.get(field::features),
            .stops_on_error = test.get(field::test_stops_on_error) != 0};
}

}  // namespace

Framework::Framework(Node& node, Tally& tally, SharedBuffers& buffers, Duration session_timeout)
    : node_{node},
      tally_{tally},
      buffers_{buffers},
      session_timeout_{session_timeout},
      caller_{node, tally},
      clock_{node.open([this](const Event& event) {
          if (event.kind != EventKind::alarm || !event.ok()) return;
          is_timing_ = false;
          check_timeout();
      })},
      listener_{node, framework_portal, tally, *this} {}

void Framework::close() {
    listener_.close();
    clock_.close();
    caller_.close();
}

void Framework::serve(Exchange& exchange) {
    const Message& request = exchange.request;
    const std::uint32_t features = request.get(field::features);
    const bool needs_no_session =
        exchange.service == Service::make_session || exchange.service == Service::debug;
    last_asked_ = node_.now();
    if (needs_no_session ? features > byte_lengths : session_ && features != session_->features)
        return answer(exchange, Status::protocol);

    switch (exchange.service) {
        case Service::make_session: return answer(exchange, make_session(exchange));
        case Service::remove_session: return answer(exchange, remove_session(request.get(field::session)));
        case Service::debug: return answer(exchange, describe_session(exchange));
        case Service::query_stat: return answer(exchange, count(exchange));
        case Service::batch: return operate_batch(exchange);
        case Service::test: return begin_test(exchange);
        default: return listener_.drop(exchange);
    }
}

void Framework::answer(Exchange& exchange, Status status) {
    exchange.reply.set(field::current_session, session_ ? session_->id : SessionId{})
        .set(field::features, session_ && status != Status::protocol ? session_->features : byte_lengths);
    listener_.answer(exchange, status);
}

// ---- Sessions ----

Status Framework::make_session(Exchange& exchange) {
    const Message& request = exchange.request;
    const SessionId id = request.get(field::session);
    if (id.console == SessionId::nobody) return Status::invalid;
    exchange.reply.set(field::timeout_seconds, wrapped(session_timeout_ / 1s));
    if (session_ && session_->id == id) {
        ++session_->references;
        return Status::ok;
    }
    if (session_ && request.get(field::force) == 0) {
        exchange.reply.set(field::holder_name, session_->name);
        return Status::busy;
    }
    end_session();
    session_.emplace(request, node_.now());
    tally_.brw_errors = tally_.ping_errors = 0;
    check_timeout();
    return Status::ok;
}

Status Framework::remove_session(const SessionId& id) {
    if (id.console == SessionId::nobody) return Status::invalid;
    if (!session_) return Status::no_session;
    if (session_->id != id) return Status::busy;
    if (--session_->references == 0) end_session();
    return Status::ok;
}

Status Framework::describe_session(Exchange& exchange) const {
    if (exchange.request.get(field::session) == asks_for_railyard) return Status::has_own_selftest;
    if (!session_) return Status::no_session;
    exchange.reply.set(field::timeout_seconds, wrapped(session_timeout_ / 1s))
        .set(field::debug_name, session_->name);
    return Status::ok;
}

void Framework::end_session() {
    if (session_) session_->abort();
    session_.reset();
}

void Framework::check_timeout() {
    const Duration left = last_asked_ + session_timeout_ - node_.now();
    if (left <= Duration::zero()) end_session();
    if (session_ && !is_timing_) is_timing_ = static_cast<bool>(clock_.alarm(left));
}

Status Framework::count(Exchange& exchange) const {
    const SessionId id = exchange.request.get(field::session);
    if (id.console == SessionId::nobody) return Status::invalid;
    if (!session_ || session_->id != id) return Status::no_session;

    const NodeStatus status = node_.status();
    Bytes sent;
    Bytes received;
    for (const InterfaceStatus& interface : status.interfaces) {
        sent += interface.sent;
        received += interface.received;
    }
    exchange.reply.set(field::running_ms, wrapped((node_.now() - session_->began) / 1ms))
        .set(field::active_batches, session_->active_batches())
        .set(field::brw_errors, tally_.brw_errors)
        .set(field::ping_errors, tally_.ping_errors)
        .set(field::rpc_errors, tally_.rpc_errors)
        .set(field::rpcs_sent, tally_.sent)
        .set(field::rpcs_received, tally_.received)
        .set(field::rpcs_dropped, tally_.dropped)
        .set(field::rpcs_expired, tally_.expired)
        .set(field::bytes_fetched, tally_.fetched.count())
        .set(field::bytes_delivered, tally_.delivered.count())
        .set(field::messages_sent, wrapped(status.counters.messages_sent))
        .set(field::messages_received, wrapped(status.counters.messages_received))
        .set(field::messages_dropped, wrapped(status.counters.messages_dropped))
        .set(field::messages_routed, wrapped(status.router.messages_forwarded))
        .set(field::bytes_routed, status.router.bytes_forwarded.count())
        .set(field::bytes_sent, sent.count())
        .set(field::bytes_received, received.count());
    return Status::ok;
}

// ---- Tests and batches ----

void Framework::operate_batch(Exchange& exchange) {
    if (!session_ || session_->id != exchange.request.get(field::session))
        return answer(exchange, Status::no_session);
    if (const auto status = session_->operate(exchange.request, exchange.reply))
        return answer(exchange, *status);
    listener_.drop(exchange);
}

Status Framework::vet_test(const Message& request) const {
    const TestPlan plan = plan_of(request);
    const Service service = request.get(field::test_service);
    const SessionId id = request.get(field::test_session);
    const bool is_client = request.get(field::test_is_client) != 0;
    if (plan.loops == 0 || plan.concurrency == 0 || plan.concurrency > max_concurrency ||
        id.console == SessionId::nobody || (service != Service::brw && service != Service::ping) ||
        (is_client && (server_list_size(request).is_zero() || (service == Service::brw && !plan.transfer)))) {
        return Status::invalid;
    }
    if (!session_ || session_->id != id) return Status::no_entry;
    const std::size_t units =
        is_client ? std::size_t{request.get(field::test_servers)} * plan.concurrency : 0;
    return session_->admits(request.get(field::test_batch), units, plan.memory_per_unit() * units);
}

void Framework::begin_test(Exchange& exchange) {
    const Message& request = exchange.request;
    if (request.get(field::test_is_client) == 0) return answer(exchange, add_test(request, {}));
    if (const Status status = vet_test(request); status != Status::ok) return answer(exchange, status);
    if (server_lists_.in_use() == most_fetches) return answer(exchange, Status::no_memory);
    exchange.note = server_lists_.take();
    std::vector<std::uint8_t>& list = server_lists_[exchange.note];
    list.resize(server_list_size(request).count());
    listener_.fetch(exchange, list);
}

void Framework::moved(Exchange& exchange, bool is_whole) {
    server_lists_.give_back(exchange.note);
    if (!is_whole) return listener_.drop(exchange);
    answer(exchange, add_test(exchange.request, server_lists_[exchange.note]));
}

Status Framework::add_test(const Message& request, std::span<const std::uint8_t> server_list) {
    // The session may have changed while the list was fetched.
    if (const Status status = vet_test(request); status != Status::ok || !session_) return status;
    std::shared_ptr<TestClient> client;
    if (request.get(field::test_is_client) != 0) {
        auto servers = decode_servers(request, server_list);
        if (!servers) return Status::invalid;
        TestPlan plan = plan_of(request);
        plan.servers = std::move(*servers);
        std::uint32_t& errors = plan.transfer ? tally_.brw_errors : tally_.ping_errors;
        client =
            std::make_shared<TestClient>(caller_, buffers_, std::move(plan), [&errors](Errc error, Duration) {
                if (error != Errc::none && error != Errc::cancelled) ++errors;
            });
    }
    session_->add(request.get(field::test_batch), std::move(client));
    return Status::ok;
}

}  // namespace railyard::lst
