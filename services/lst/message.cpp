#include "services/lst/message.hpp"

#include <algorithm>

#include "wire/nid.hpp"

namespace railyard::lst {
namespace {

constexpr std::size_t name_bytes = 32;
constexpr std::size_t server_bytes = 12;
/// No entry of the list spans two pages.
constexpr std::size_t servers_per_page = page_bytes / server_bytes;
constexpr std::size_t most_servers = 256 * servers_per_page;

/// The reply's type is one more.
std::optional<std::uint32_t> request_type(Service service) {
    switch (service) {
        case Service::make_session: return 0;
        case Service::remove_session: return 2;
        case Service::batch: return 4;
        case Service::query_stat: return 6;
        case Service::test: return 8;
        case Service::debug: return 10;
        case Service::brw: return 12;
        case Service::ping: return 14;
    }
    return std::nullopt;
}

}  // namespace

bool Transfer::is_valid() const {
    return (direction == Direction::read || direction == Direction::write) && check >= Check::none &&
           check <= Check::full && !length.is_zero() && length <= max_length;
}

Message Message::request(Service service, std::uint32_t features, wire::ByteOrder order) {
    Message message;
    wire::store(message.bytes.data(), magic, order);
    return message.set(field::version, version)
        .set(field::type, request_type(service).value_or(0))
        .set(field::features, features);
}

Message Message::reply(Service service, std::uint32_t features) {
    Message message = request(service, features);
    return message.set(field::type, message.get(field::type) + 1);
}

bool Message::is_request_for(Service service) const {
    return get(field::magic) == magic && get(field::type) == request_type(service);
}

bool Message::is_reply_from(Service service) const {
    return get(field::magic) == magic && get(field::type) - 1 == request_type(service);
}

std::string Message::name_at(std::size_t offset) const {
    const auto name = std::span{bytes}.subspan(offset, name_bytes - 1);
    return {name.begin(), std::ranges::find(name, 0)};
}

void Message::set_name_at(std::size_t offset, std::string_view name) {
    const auto room = std::span{bytes}.subspan(offset, name_bytes);
    std::ranges::fill(room, 0);
    std::ranges::copy(name.substr(0, name_bytes - 1), room.begin());
}

std::optional<Transfer> transfer_of_test(const Message& test) {
    Transfer transfer{test.get(field::paged_direction), test.get(field::paged_check),
                      Bytes{page_bytes} * test.get(field::paged_pages)};
    if (test.get(field::features) == byte_lengths) {
        // The offset only places the data in the client's own pages.
        if (test.get(field::test_offset) % sizeof(std::uint64_t) != 0) return std::nullopt;
        transfer = {Direction{test.get(field::test_direction)}, Check{test.get(field::test_check)},
                    Bytes{test.get(field::test_length)}};
    }
    return transfer.may_be_asked_for() ? std::optional{transfer} : std::nullopt;
}

Bytes server_list_size(const Message& test) {
    const std::size_t count = test.get(field::test_servers);
    if (count > most_servers) return {};
    if (test.get(field::features) == byte_lengths) return Bytes{count * server_bytes};
    return Bytes{page_bytes} * ((count + servers_per_page - 1) / servers_per_page);
}

std::optional<std::vector<PeerId>> decode_servers(const Message& test, std::span<const std::uint8_t> list) {
    std::vector<PeerId> servers;
    for (std::size_t index = 0; index < test.get(field::test_servers); ++index) {
        const std::size_t at =
            index / servers_per_page * page_bytes + index % servers_per_page * server_bytes;
        if (at + sizeof(std::uint64_t) > list.size()) return std::nullopt;
        // A console does not count the gap at the end of a page, so a long list lacks its last PID.
        const Pid pid = at + server_bytes <= list.size()
                            ? Pid{wire::load<std::uint32_t>(&list[at + sizeof(std::uint64_t)], test.order())}
                            : Pid::lustre;
        servers.push_back(
            {wire::from_abi(wire::from_nid4(wire::load<std::uint64_t>(&list[at], test.order()))), pid});
    }
    return servers;
}

}  // namespace railyard::lst
