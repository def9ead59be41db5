// Checks the stamp of a Railyard peer's message, and passes it to the part that it is for.
#include "engine/core.hpp"
#include "engine/peers/peer.hpp"

namespace railyard::engine {

using wire::Kind;
namespace field = wire::field;

namespace {

constexpr Duration reset_interval = 5ms;

}  // namespace

ry_verdict Peer::receive_stamped(Path& path, const ry_arrival& arrival, wire::KindWord word) {
    const ry_header& header = arrival.header;
    if (header.type == RY_ACK && word.kind == Kind::reset) {
        reset_received(path, header);
        return RY_CONSUMED;
    }
    const wire::Stamp stamp = wire::Stamp::of(header);
    if (stamp.tag != association.my_tag || stamp.tag == wire::Tag::none) {
        if (!core.peers.has_tag(stamp.tag) && core.now - path.last_reset_sent >= reset_interval)
            send_reset(path, stamp.tag);
        return core.drop();
    }
    if (terms().tag == wire::Tag::none) return core.drop();
    open_association();
    association.is_confirmed = true;

    const wire::Seq ack = wire::expand(stamp.ack, initiator.next());
    if (ack > initiator.next()) return core.drop();
    initiator.acknowledged_below(ack);

    if (header.type == RY_PUT || header.type == RY_GET) return target.request(path, arrival, word, stamp);
    if (wire::type_of(word.kind) != header.type) return core.drop();
    if (word.kind == Kind::data)
        return initiator.data(wire::expand(stamp.seq, initiator.next()), path, arrival);
    control(path, header, word, stamp, ack);
    return RY_CONSUMED;
}

void Peer::control(Path& path, const ry_header& header, wire::KindWord word, const wire::Stamp& stamp,
                   wire::Seq ack) {
    if (word.kind == Kind::result) {
        initiator.result(wire::expand(stamp.seq, initiator.next()), field::ResultStatus::get(header),
                         field::ResultValue::get(header));
        return;
    }
    const bool is_known = word.kind == Kind::progress || word.kind == Kind::probe ||
                          word.kind == Kind::probe_reply || word.kind == Kind::notice;
    if (!is_known) {
        core.drop();
        return;
    }
    target.raise_floor(wire::expand(stamp.seq, target.floor()));

    if (word.kind == Kind::progress) {
        const wire::Seq first = ack + field::ProgressBase::get(header);
        for (std::size_t bit = 0; bit < field::ProgressBits::count && first + bit < initiator.next(); ++bit) {
            if (field::ProgressBits::get(header, bit)) initiator.acknowledged(first + bit);
        }
        if (word.has(wire::KindWord::now)) reporter.owe_answer(path);
    } else if (word.kind == Kind::probe) {
        const std::uint8_t flags = path.interface.is_for_health() ? wire::KindWord::health_only : 0;
        if (ry_header* reply = reporter.send_control(path, Kind::probe_reply, flags)) {
            field::ProbeNonce::set(*reply, field::ProbeNonce::get(header));
        }
        reporter.owe_everything(path);
    } else if (word.kind == Kind::notice) {
        notices.receive(header, stamp.lag);
    } else if (const auto probe = paths.probe_of(path, field::ProbeNonce::get(header))) {
        probe->path.is_kept_by_peer = word.has(wire::KindWord::health_only);
        monitor.answered(probe->path, probe->sent, true);
        handshake.settle_inquiries();
        challenge.confirmed(probe->sent);
    }
}

void Peer::reset_received(const Path& path, const ry_header& header) {
    if (!is_extended() || wire::Tag{field::ResetTag::get(header)} != terms().tag) return;
    if (Incarnation{field::ResetIncarnation::get(header)} == terms().mine) {
        end_association(Errc::peer_gone);
    } else {
        challenge.objection(path.remote());
    }
}

void Peer::send_reset(Path& path, wire::Tag tag) {
    Transit* reset = core.traffic.send_control(path);
    if (reset == nullptr) return;
    path.last_reset_sent = core.now;
    wire::KindWord{Kind::reset}.write_to(reset->header);
    field::ResetTag::set(reset->header, static_cast<std::uint32_t>(tag));
    field::ResetIncarnation::set(reset->header, static_cast<std::uint64_t>(core.self.incarnation()));
}

}  // namespace railyard::engine
