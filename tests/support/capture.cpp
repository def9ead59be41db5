#include "tests/support/capture.hpp"

#include <fstream>
#include <functional>
#include <iterator>
#include <map>
#include <span>
#include <stdexcept>

#include "wire/header.hpp"

namespace railyard::test {
namespace {

/// Told of each frame, once its bytes have been added to one direction of a conversation.
using FrameVisitor = std::function<void(std::size_t conversation, bool is_from_caller, const Octets& stream)>;

std::vector<Conversation> read_frames(const std::string& name, const FrameVisitor& visit) {
    std::ifstream file{RAILYARD_SOURCE_DIR "/tests/captures/" + name, std::ios::binary};
    if (!file) throw std::runtime_error{"cannot open " + name};
    const Octets bytes{std::istreambuf_iterator<char>{file}, {}};
    const auto big16 = [](const std::uint8_t* at) {
        return wire::load<std::uint16_t>(at, wire::ByteOrder::big);
    };
    constexpr std::size_t file_header = 24, record_header = 16, ethernet = 14, syn = 0x02;

    std::vector<Conversation> conversations;
    std::map<std::pair<bool, std::uint16_t>, std::size_t> open;
    for (std::size_t at = file_header; at < bytes.size();
         at += record_header + wire::load<std::uint32_t>(&bytes[at + 8])) {
        const std::uint8_t* ip = &bytes[at + record_header + ethernet];
        const bool is_v6 = ip[0] >> 4U == 6;
        const std::uint8_t* tcp = ip + (is_v6 ? 40 : 20);
        const std::uint8_t* end = is_v6 ? tcp + big16(ip + 4) : ip + big16(ip + 2);
        const bool is_from_caller = big16(tcp + 2) == 988;
        const std::pair key{is_v6, big16(is_from_caller ? tcp : tcp + 2)};
        if (tcp[13] == syn) {
            open[key] = conversations.size();
            conversations.push_back({key.second});
        }
        Conversation& conversation = conversations.at(open.at(key));
        Octets& stream = is_from_caller ? conversation.from_caller : conversation.from_listener;
        stream.insert(stream.end(), tcp + (tcp[12] >> 4U) * 4, end);
        visit(open.at(key), is_from_caller, stream);
    }
    return conversations;
}

}  // namespace

std::vector<Conversation> read_capture(const std::string& name) {
    return read_frames(name, [](std::size_t, bool, const Octets&) {});
}

std::vector<LnetMessage> read_messages(const std::string& name) {
    constexpr std::size_t request = 16, hello = 56, prefix = 24, head = prefix + 72, noop = 0xc0;
    std::vector<LnetMessage> messages;
    std::map<std::pair<std::size_t, bool>, std::size_t> taken;
    int frame = 0;
    read_frames(name, [&](std::size_t conversation, bool is_from_caller, const Octets& stream) {
        ++frame;
        std::size_t& at =
            taken.try_emplace({conversation, is_from_caller}, is_from_caller ? request + hello : hello)
                .first->second;
        while (at + prefix <= stream.size()) {
            if (stream[at] == noop) {
                at += prefix;
                continue;
            }
            if (at + head > stream.size()) return;
            const ry_header header = wire::decode_header(&stream[at + prefix], wire::HeaderForm::nid4);
            if (at + head + header.payload_length > stream.size()) return;
            const auto payload = std::span{stream}.subspan(at + head, header.payload_length);
            messages.push_back({header, {payload.begin(), payload.end()}, frame});
            at += head + payload.size();
        }
    });
    return messages;
}

}  // namespace railyard::test
