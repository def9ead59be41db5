#include "services/lst/test_client.hpp"

namespace railyard::lst {

TestClient::TestClient(Caller& caller, SharedBuffers& buffers, TestPlan plan, Observer observer, Gate gate)
    : caller_{caller},
      buffers_{buffers},
      plan_{std::move(plan)},
      observer_{std::move(observer)},
      gate_{std::move(gate)},
      units_(plan_.units()),
      sinks_(plan_.memory_per_unit().is_zero() ? 0 : plan_.units()) {}

void TestClient::run() {
    is_stopping_ = false;
    active_ = units_.size();
    for (std::size_t unit = 0; unit < units_.size(); ++unit) {
        units_[unit].loops_left = plan_.loops;
        go_on(unit);
    }
}

void TestClient::go_on(std::size_t unit) {
    if (!gate_ || gate_(unit)) call(unit);
}

void TestClient::resume(std::size_t unit) {
    if (!is_stopping_) return call(unit);
    --active_;
}

void TestClient::abort() {
    stop();
    caller_.cancel(*this);
}

std::span<std::byte> TestClient::bulk_of(std::size_t unit, const Transfer& transfer) {
    const std::size_t length = transfer.length.count();
    if (transfer.direction == Direction::write) return std::span{buffers_.source}.first(length);
    if (sinks_.empty()) return std::span{buffers_.sink}.first(length);
    sinks_[unit].resize(length);
    return sinks_[unit];
}

void TestClient::call(std::size_t unit) {
    const Service service = plan_.transfer ? Service::brw : Service::ping;
    Call call{.to = plan_.servers[unit % plan_.servers.size()],
              .service = service,
              .request = Message::request(service, plan_.features),
              .timeout = plan_.timeout,
              .tag = unit};
    if (const auto& transfer = plan_.transfer) {
        call.request.set(field::brw_direction, transfer->direction)
            .set(field::brw_length, static_cast<std::uint32_t>(transfer->length.count()))
            .set(field::brw_check, transfer->check);
        call.bulk = bulk_of(unit, *transfer);
        if (transfer->direction == Direction::read) {
            call.access = Access::put;
            poison(call.bulk, transfer->check);
        }
    } else {
        units_[unit].sequence = next_sequence_++;
        call.request.set(field::ping_mark, ping_magic).set(field::ping_sequence, units_[unit].sequence);
    }
    units_[unit].called_at = caller_.now();
    const bool is_safe = !plan_.transfer || plan_.transfer->may_be_asked_for();
    const Errc error = is_safe ? caller_.call(call, shared_from_this()) : Errc::invalid_argument;
    if (error != Errc::none) {
        --active_;
        observer_(error, {});
    }
}

bool TestClient::is_right(const Answer& answer) {
    const Message& reply = answer.reply;
    if (!answer.ok()) return false;
    if (!plan_.transfer) {
        return reply.get(field::pong_mark) == ping_magic &&
               reply.get(field::pong_sequence) == units_[answer.tag].sequence;
    }
    return sinks_.empty() || has_pattern(sinks_[answer.tag], plan_.transfer->check, reply.order());
}

void TestClient::answered(const Answer& answer) {
    Unit& unit = units_[answer.tag];
    const Duration round_trip = caller_.now() - unit.called_at;
    const Errc error = answer.error != Errc::none || is_right(answer) ? answer.error : Errc::protocol;
    if (unit.loops_left != endless) --unit.loops_left;
    const bool goes_on =
        !is_stopping_ && unit.loops_left > 0 && (error == Errc::none || !plan_.stops_on_error);
    if (!goes_on) --active_;
    observer_(error, round_trip);
    if (goes_on) go_on(answer.tag);
}

}  // namespace railyard::lst
