#include "tests/socket/capture.hpp"

#include <fstream>
#include <iterator>
#include <map>
#include <stdexcept>

#include "wire/bytes.hpp"

namespace railyard::test {

std::vector<Conversation> read_capture(const std::string& name) {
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
    }
    return conversations;
}

}  // namespace railyard::test
