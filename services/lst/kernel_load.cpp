// `railyard selftest` against a kernel, which serves tests only while a session has added one.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "services/lst/console.hpp"
#include "services/lst/lst.hpp"
#include "services/lst/test_client.hpp"
#include "services/selftest/histogram.hpp"
#include "services/selftest/pacer.hpp"
#include "services/selftest/plan.hpp"
#include "services/support/random_id.hpp"
#include "wire/nid.hpp"

namespace railyard::lst {
namespace {

/// Railyard nodes share a session of this name, so that several can load one kernel.
constexpr const char* shared_session = "railyard";
/// A kernel's session ends after 100 s of silence.
constexpr Duration session_refresh = 25s;
constexpr Duration watch_interval = 100ms;
/// What is in flight at the end is awaited, since a kernel would count it against our NIDs' health.
constexpr Bytes usual_in_flight = 32_MiB;

Error no_answer(const std::string& server, Errc code) {
    Error error = selftest::unreachable(server, code);
    if (code == Errc::timed_out)
        error.cure = "run `modprobe lnet_selftest` there, or `railyard run --selftest`";
    return error;
}

Call framework_call(const PeerId& server, Service service, const SessionId& session, Duration timeout) {
    Call call{.to = server,
              .service = service,
              .request = Message::request(service, byte_lengths),
              .timeout = timeout};
    service == Service::test ? call.request.set(field::test_session, session)
                             : call.request.set(field::session, session);
    return call;
}

Result<TestPlan> test_for(const PeerId& server, const selftest::Plan& plan) {
    const bool is_latency = plan.kind == selftest::Kind::latency;
    const Bytes size = plan.size.value_or(is_latency ? Message::size : max_length);
    if (is_latency && size != Message::size) {
        return Error{Errc::invalid_argument, "a kernel's selftest pings with 160 bytes only",
                     "leave the size out"};
    }
    const Transfer transfer{plan.kind == selftest::Kind::read ? Direction::read : Direction::write,
                            Check::none, size};
    if (!transfer.may_be_asked_for()) {
        return Error{Errc::invalid_argument,
                     fmt::format("a kernel's selftest cannot move {} bytes at once", size.count()),
                     "use a multiple of 8, from 8 to 1M"};
    }
    const auto usual =
        static_cast<std::uint32_t>(std::min<std::uint64_t>(256, usual_in_flight.count() / size.count()));
    TestPlan test{.servers = {server},
                  .concurrency = plan.concurrency.value_or(is_latency ? 1 : usual),
                  .timeout = std::max(rpc_timeout, plan.timeout)};
    if (auto checked = selftest::check(plan, size, test.concurrency, max_concurrency); !checked)
        return checked.error();
    if (!is_latency) test.transfer = transfer;
    return test;
}

class KernelLoad {
public:
    KernelLoad(Node& node, const selftest::Plan& plan, TestPlan test)
        : node_{node},
          plan_{plan},
          test_plan_{std::move(test)},
          server_name_{test_plan_.servers.front().to_string(node.net_types())},
          report_{.size = test_plan_.transfer ? test_plan_.transfer->length : Message::size,
                  .concurrency = test_plan_.concurrency},
          ended_{node.open()},
          console_{node},
          turns_{node.open([this](const Event& event) { take_turn(event); })} {}

    Result<selftest::Report> run() {
        if (auto joined = join_session(); !joined) return joined.error();
        const Result<void> added = add_test();
        if (added) measure();
        static_cast<void>(console_.ask(call(Service::remove_session)));  // Or it times out there.
        close();
        if (!added) return added.error();
        selftest::conclude(report_, round_trips_);
        return report_;
    }

private:
    static constexpr std::uint64_t time_up = ~std::uint64_t{0};

    [[nodiscard]] Call call(Service service) const {
        return framework_call(test_plan_.servers.front(), service, session_, plan_.timeout);
    }

    [[nodiscard]] Result<void> outcome(const Answer& answer, std::string_view request) const {
        if (answer.error != Errc::none) return no_answer(server_name_, answer.error);
        if (answer.ok()) return {};
        return Error{Errc::protocol,
                     fmt::format("{} refused {}, with status {}", server_name_, request,
                                 static_cast<std::uint32_t>(answer.reply.get(field::status))),
                     "see the kernel's log there"};
    }

    Result<void> join_session() {
        const auto nids = node_.address().nids;
        const auto small =
            std::ranges::find_if(nids, [](const Nid& nid) { return wire::fits_nid4(wire::to_abi(nid)); });
        session_ = {wire::to_nid4(wire::to_abi(small != nids.end() ? *small : Nid::loopback())),
                    support::random_id()};
        const auto make = [&] {
            Call request = call(Service::make_session);
            request.request.set(field::new_name, shared_session);
            return console_.ask(request, plan_.stop);
        };
        const auto is_busy = [](const Answer& answer) {
            return answer.error == Errc::none && answer.reply.get(field::status) == Status::busy;
        };
        Answer answer = make();
        // The kernel may have taken it.
        if (answer.error == Errc::cancelled) static_cast<void>(console_.ask(call(Service::remove_session)));
        if (is_busy(answer) && answer.reply.get(field::holder_name) == shared_session) {
            session_ = answer.reply.get(field::current_session);
            answer = make();
        }
        if (!is_busy(answer)) return outcome(answer, "a session");
        std::string name = answer.reply.get(field::holder_name);
        std::ranges::replace_if(name, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
        const Nid holder = wire::from_abi(wire::from_nid4(answer.reply.get(field::current_session).console));
        return Error{Errc::address_in_use,
                     fmt::format("{} is in the selftest session '{}' of {}", server_name_, name,
                                 holder.to_string(node_.net_types())),
                     "run `lst end_session` on that console, or wait for the session to time out"};
    }

    Result<void> add_test() {
        Call request = call(Service::test);
        request.request.set(field::test_batch, 1)
            .set(field::test_service, test_plan_.transfer ? Service::brw : Service::ping)
            .set(field::test_loops, test_plan_.concurrency)
            .set(field::test_concurrency, test_plan_.concurrency);
        return outcome(console_.ask(request, plan_.stop), "a test");
    }

    void measure() {
        bool is_running = console_.on_loop([this](Caller& caller) { begin(caller); });
        for (TimePoint refreshed = node_.now(); is_running;) {
            if (const auto event = ended_.wait(watch_interval); event && event->kind == EventKind::alarm)
                return;
            is_running = console_.on_loop([this](Caller&) { watch(); });
            if (node_.now() - refreshed < session_refresh) continue;
            refreshed = node_.now();
            const Answer answer = console_.ask(call(Service::debug), plan_.stop);
            if (answer.error == Errc::none && answer.reply.get(field::current_session) != session_)
                is_running = console_.on_loop([this](Caller&) { yield_to_console(); });
        }
        close();
        if (report_.errors == 0) count_error(Errc::shut_down);
    }

    void close() {
        turns_.close();
        console_.close();
    }

    // The rest runs on the node's loop.

    void begin(Caller& caller) {
        begun_ = last_progress_ = node_.now();
        pacer_ = {plan_, report_.size, begun_};
        test_ = std::make_shared<TestClient>(
            caller, buffers_, test_plan_, [this](Errc error, Duration time) { completed(error, time); },
            [this](std::size_t unit) { return may_call(unit); });
        test_->run();
    }

    void watch() {
        if (waiting_.size() == test_->active_units()) last_progress_ = node_.now();
        if (!plan_.stop.stop_requested() && node_.now() - last_progress_ < plan_.timeout) return;
        if (report_.errors == 0 && waiting_.size() == test_->active_units()) count_error(Errc::cancelled);
        test_->abort();
        cancel_turns();
    }

    void yield_to_console() {
        ++report_.errors;
        report_.first_error = {Errc::address_in_use,
                               fmt::format("a console has taken {} over", server_name_)};
        test_->stop();
        cancel_turns();
    }

    void cancel_turns() {
        for (const Ticket turn : waiting_) turns_.cancel(turn);
    }

    bool may_call(std::size_t unit) {
        const Duration wait = pacer_.book(node_.now());
        if (wait == Duration::zero()) return true;
        const auto turn = turns_.alarm(wait, pacer_.is_over() ? time_up : unit);
        if (turn) waiting_.insert(*turn);
        return !turn;
    }

    void take_turn(const Event& event) {
        if (event.kind != EventKind::alarm) return;
        waiting_.erase(event.ticket);
        mind_the_time();
        if (event.user == time_up) test_->stop();
        test_->resume(event.user);
        ring_if_ended();
    }

    void completed(Errc error, Duration round_trip) {
        if (error == Errc::none) {
            last_progress_ = node_.now();
            ++report_.operations;
            if (!test_plan_.transfer) round_trips_.add(round_trip);
        } else {
            count_error(error == Errc::cancelled && !plan_.stop.stop_requested() ? Errc::timed_out : error);
        }
        mind_the_time();
        ring_if_ended();
    }

    void mind_the_time() {
        report_.elapsed = node_.now() - begun_;
        if (report_.elapsed >= plan_.duration) test_->stop();
    }

    void ring_if_ended() {
        if (test_->active_units() == 0) static_cast<void>(ended_.alarm({}));
    }

    void count_error(Errc code) {
        if (report_.errors++ == 0) report_.first_error = selftest::failed_operation(server_name_, code);
    }

    Node& node_;
    selftest::Plan plan_;
    TestPlan test_plan_;
    std::string server_name_;
    SessionId session_;

    SharedBuffers buffers_;
    std::shared_ptr<TestClient> test_;
    TimePoint begun_;
    TimePoint last_progress_;
    selftest::Pacer pacer_;
    std::set<Ticket> waiting_;  ///< The alarms of the units that wait for their turn.
    selftest::Histogram round_trips_;
    selftest::Report report_;

    Endpoint ended_;
    Console console_;
    Endpoint turns_;
};

}  // namespace

Result<bool> is_kernel(Node& node, const PeerId& server, Duration timeout) {
    // A kernel answers an RPC only after it has found the caller at PID 12345.
    if (server.pid != Pid::lustre || node.address().pid != Pid::lustre) return false;
    const std::string name = server.to_string(node.net_types());
    const auto reply = node.ping(server, timeout);
    if (!reply) return reply.error();
    if (reply->incarnation != Incarnation::any) return false;

    // A Railyard node without extensions looks the same until it is asked.
    const Answer answer =
        Console{node}.ask(framework_call(server, Service::debug, asks_for_railyard, timeout));
    if (answer.error != Errc::none) return no_answer(name, answer.error);
    return answer.reply.get(field::status) != Status::has_own_selftest;
}

Result<selftest::Report> load(Node& node, const PeerId& server, const selftest::Plan& plan) {
    auto test = test_for(server, plan);
    if (!test) return test.error();
    return KernelLoad{node, plan, *std::move(test)}.run();
}

}  // namespace railyard::lst
