#include "plugins/socket/twin.hpp"

#include <linux/filter.h>

#include <algorithm>
#include <vector>

#include "wire/bytes.hpp"

namespace railyard::socklnd {
namespace {

constexpr std::uint32_t unbound_listener = 0;
constexpr std::uint32_t bound_listener = 1;
/// A program has at most 4,096 instructions.
constexpr std::size_t most_subnets = 256;

/// Appends "if the SYN's source is in `subnet`, choose `listener`".
void choose_for(std::vector<sock_filter>& program, const platform::Subnet& subnet, std::uint32_t listener) {
    constexpr int instructions_per_word = 3;
    const int source = SKF_NET_OFF + (subnet.address.family() == AF_INET ? 12 : 8);
    const int words = static_cast<int>(subnet.prefix_bits + 31) / 32;
    for (int word = 0; word < words; ++word) {
        const int bits = std::min(static_cast<int>(subnet.prefix_bits) - 32 * word, 32);
        const std::uint32_t mask = ~std::uint32_t{0} << (32 - bits);
        const auto value = wire::load<std::uint32_t>(subnet.address.bytes().data() + std::ptrdiff_t{4} * word,
                                                     wire::ByteOrder::big);
        const auto to_next_subnet = static_cast<std::uint8_t>(instructions_per_word * (words - word - 1) + 1);
        program.push_back({BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<std::uint32_t>(source + 4 * word)});
        program.push_back({BPF_ALU | BPF_AND | BPF_K, 0, 0, mask});
        program.push_back({BPF_JMP | BPF_JEQ | BPF_K, 0, to_next_subnet, value & mask});
    }
    program.push_back({BPF_RET | BPF_K, 0, 0, listener});
}

}  // namespace

bool steer_callers(const platform::Descriptor& twin, const platform::Subnet& own,
                   std::span<const platform::Subnet> other) {
    std::vector<sock_filter> program;
    choose_for(program, own, bound_listener);
    for (const platform::Subnet& subnet : other.first(std::min(other.size(), most_subnets)))
        choose_for(program, subnet, unbound_listener);
    program.push_back({BPF_RET | BPF_K, 0, 0, bound_listener});
    const sock_fprog filter{static_cast<unsigned short>(program.size()), program.data()};
    return ::setsockopt(twin.get(), SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &filter, sizeof filter) == 0;
}

}  // namespace railyard::socklnd
