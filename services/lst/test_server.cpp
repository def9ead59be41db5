#include "services/lst/test_server.hpp"

#include <utility>

namespace railyard::lst {
namespace {

Transfer transfer_of_brw(const Message& request) {
    return {request.get(field::brw_direction), request.get(field::brw_check),
            Bytes{request.get(field::brw_length)}};
}

bool is_checked_write(const Transfer& transfer) {
    return transfer.direction == Direction::write && transfer.check != Check::none;
}

}  // namespace

void TestServer::serve(Exchange& exchange) {
    const Message& request = exchange.request;
    if (exchange.service == Service::ping) {
        if (request.get(field::ping_mark) != ping_magic) return listener_.drop(exchange);
        exchange.reply.set(field::pong_mark, ping_magic)
            .set(field::pong_sequence, request.get(field::ping_sequence));
    }
    if (request.get(field::features) > byte_lengths) return listener_.answer(exchange, Status::protocol);
    exchange.reply.set(field::features, request.get(field::features));
    if (exchange.service == Service::ping) return listener_.answer(exchange, Status::ok);
    serve_brw(exchange);
}

void TestServer::serve_brw(Exchange& exchange) {
    const Transfer transfer = transfer_of_brw(exchange.request);
    const std::size_t length = transfer.length.count();
    const bool counts_pages = exchange.request.get(field::features) != byte_lengths;
    if (!transfer.is_valid() || (counts_pages && length % page_bytes != 0))
        return listener_.answer(exchange, Status::invalid);
    if (transfer.direction == Direction::read)
        return listener_.deliver(exchange, std::span{buffers_.source}.first(length));
    if (!is_checked_write(transfer)) return listener_.fetch(exchange, std::span{buffers_.sink}.first(length));

    Client& client = clients_[exchange.peer];
    if (client.waiting.size() == most_waiting_per_client) return listener_.drop(exchange);
    client.waiting.push_back({&exchange, node_.now() + rpc_timeout});
    line_up(client);
    start_checks();
}

void TestServer::line_up(Client& client) {
    if (client.has_turn || client.waiting.empty() || client.checks == most_checks_per_client) return;
    client.has_turn = true;
    turns_.push_back(&client);
}

void TestServer::move_on(const PeerId& peer) {
    Client& client = clients_.at(peer);
    line_up(client);
    if (client.checks == 0 && client.waiting.empty()) clients_.erase(peer);
}

void TestServer::start_checks() {
    if (std::exchange(is_starting_, true)) return;  // A fetch that fails at once comes back here.
    while (!turns_.empty() && sinks_.in_use() < most_checks) {
        Client& client = *turns_.front();
        turns_.pop_front();
        const Waiting next = client.waiting.front();
        Exchange& exchange = *next.exchange;
        client.waiting.pop_front();
        client.has_turn = false;
        if (next.deadline <= node_.now()) {
            move_on(exchange.peer);
            listener_.drop(exchange);
            continue;
        }
        ++client.checks;
        line_up(client);

        const Transfer transfer = transfer_of_brw(exchange.request);
        exchange.note = sinks_.take();
        std::vector<std::byte>& sink = sinks_[exchange.note];
        sink.resize(transfer.length.count());
        poison(sink, transfer.check);
        listener_.fetch(exchange, sink);
    }
    sinks_.trim(most_checks_per_client);
    is_starting_ = false;
}

bool TestServer::end_check(const Exchange& exchange) {
    const bool is_sound =
        has_pattern(sinks_[exchange.note], exchange.request.get(field::brw_check), exchange.request.order());
    sinks_.give_back(exchange.note);
    --clients_.at(exchange.peer).checks;
    move_on(exchange.peer);
    return is_sound;
}

void TestServer::moved(Exchange& exchange, bool is_whole) {
    const bool is_sound = !is_checked_write(transfer_of_brw(exchange.request)) || end_check(exchange);
    if (!is_whole) {
        ++tally_.rpc_errors;
        listener_.drop(exchange);
    } else {
        listener_.answer(exchange, is_sound ? Status::ok : Status::corrupt);
    }
    start_checks();
}

}  // namespace railyard::lst
