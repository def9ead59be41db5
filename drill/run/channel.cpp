#include "drill/run/channel.hpp"

#include <sys/socket.h>

#include <array>
#include <cstring>

namespace railyard::drill {
namespace {

constexpr std::size_t longest_text = 8192;

}  // namespace

std::pair<Channel, Channel> Channel::pair() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throw Failure{platform::system_error("cannot make a socket")};
    return {Channel{ends[0]}, Channel{ends[1]}};
}

bool Channel::say(const Word& word, std::string_view text) const {
    std::string packet{reinterpret_cast<const char*>(&word), sizeof word};
    packet += text.substr(0, longest_text);
    const bool may_drop = word.kind == Word::Kind::logged || word.kind == Word::Kind::counted;
    return ::send(socket_.get(), packet.data(), packet.size(), MSG_NOSIGNAL | (may_drop ? MSG_DONTWAIT : 0)) >
           0;
}

std::optional<Said> Channel::hear() const {
    std::array<char, sizeof(Word) + longest_text> packet{};
    const ssize_t size = ::recv(socket_.get(), packet.data(), packet.size(), MSG_DONTWAIT);
    if (size < ssize_t{sizeof(Word)}) return std::nullopt;
    Said said{{}, {packet.data() + sizeof(Word), packet.data() + size}};
    std::memcpy(&said.word, packet.data(), sizeof(Word));
    return said;
}

}  // namespace railyard::drill
