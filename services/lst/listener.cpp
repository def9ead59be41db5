#include "services/lst/listener.hpp"

namespace railyard::lst {

Listener::Listener(Node& node, Portal portal, Tally& tally, Handler& handler)
    : node_{node},
      portal_{portal},
      tally_{tally},
      handler_{handler},
      endpoint_{node.open([this](const Event& event) { handle(event); },
                          {.max_pending = static_cast<std::uint32_t>(most_exchanges + buffers_.size())})} {}

Result<void> Listener::start() {
    for (std::size_t buffer = 0; buffer < buffers_.size(); ++buffer) {
        if (const auto posted = offer(buffer); !posted) return posted.error();
    }
    return node_.set_lazy(portal_);
}

void Listener::close() {
    // A request that waited for a buffer would hold up its connection.
    static_cast<void>(node_.set_lazy(portal_, false));
    endpoint_.close();
}

Result<Ticket> Listener::offer(std::size_t buffer) {
    return endpoint_.post({.portal = portal_,
                           .ignore_bits = ~std::uint64_t{0},
                           .memory = buffers_[buffer],
                           .uses = Post::unlimited,
                           .max_size = Message::size,
                           .user = buffer * step_count + receiving});
}

void Listener::handle(const Event& event) {
    if (event.kind == EventKind::peer_ended) return;
    const std::size_t index = event.user / step_count;
    if (event.kind == EventKind::put_received) return received(event);
    if (event.kind == EventKind::unlinked) {
        if (event.ok()) static_cast<void>(offer(index));  // Fails only once the endpoint is closed.
    } else if (event.user % step_count == answering) {
        if (!event.ok()) ++tally_.dropped;
        exchanges_.give_back(index);
    } else {
        (event.kind == EventKind::get_done ? tally_.fetched : tally_.delivered) += event.length;
        handler_.moved(exchanges_[index], event.ok() && event.length == event.requested);
    }
}

void Listener::received(const Event& event) {
    ++tally_.received;
    const auto service = static_cast<Service>(event.match_bits);
    Message request;
    const auto buffer = std::as_bytes(std::span{buffers_[event.user / step_count]});
    std::memcpy(request.bytes.data(), buffer.subspan(event.offset.count()).data(), event.length.count());
    if (!event.ok() || event.length != Message::size || !request.is_request_for(service) ||
        portal_of(service) != portal_ || exchanges_.in_use() == most_exchanges) {
        ++tally_.dropped;
        return;
    }
    const std::size_t index = exchanges_.take();
    Exchange& exchange = exchanges_[index];
    exchange = {event.peer, service, request, Message::reply(service, byte_lengths), index};
    if (request.get(field::version) != Message::version) return answer(exchange, Status::protocol);
    handler_.serve(exchange);
}

void Listener::fetch(Exchange& exchange, const Buffer& into) {
    const auto submitted = endpoint_.get({.from = exchange.peer,
                                          .portal = reply_portal,
                                          .match_bits = exchange.request.get(field::bulk_id),
                                          .into = into,
                                          .timeout = rpc_timeout,
                                          .user = exchange.index * step_count + moving});
    if (!submitted) handler_.moved(exchange, false);
}

void Listener::deliver(Exchange& exchange, const ConstBuffer& data) {
    const auto submitted = endpoint_.put({.to = exchange.peer,
                                          .portal = reply_portal,
                                          .match_bits = exchange.request.get(field::bulk_id),
                                          .data = data,
                                          .timeout = rpc_timeout,
                                          .acknowledged = false,
                                          .user = exchange.index * step_count + moving});
    if (!submitted) handler_.moved(exchange, false);
}

void Listener::answer(Exchange& exchange, Status status) {
    const auto submitted = endpoint_.put({.to = exchange.peer,
                                          .portal = reply_portal,
                                          .match_bits = exchange.request.get(field::reply_id),
                                          .data = exchange.reply.set(field::status, status).bytes,
                                          .timeout = rpc_timeout,
                                          .acknowledged = false,
                                          .user = exchange.index * step_count + answering});
    if (!submitted) drop(exchange);
}

void Listener::drop(Exchange& exchange) {
    ++tally_.dropped;
    exchanges_.give_back(exchange.index);
}

}  // namespace railyard::lst
