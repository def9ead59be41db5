#include "wire/nid.hpp"

#include <algorithm>
#include <array>

namespace railyard {

Nid::Nid(Net net, std::span<const std::uint8_t> address) {
    const std::size_t length = std::min<std::size_t>(address.size(), 16);
    bytes_[0] = static_cast<std::uint8_t>(std::max<std::size_t>(length, 4) - 4);
    bytes_[1] = net.type;
    wire::store(&bytes_[2], net.number, wire::ByteOrder::big);
    std::copy_n(address.begin(), length, &bytes_[4]);
}

Nid::Nid(Net net, std::uint32_t address) : Nid{net, std::span<const std::uint8_t>{}} {
    wire::store(&bytes_[4], address, wire::ByteOrder::big);
}

std::span<const std::uint8_t> Nid::address() const {
    return std::span{bytes_}.subspan(4, std::min<std::size_t>(bytes_[0] + 4U, 16));
}

namespace wire {

NetTypes assigned_net_types() {
    static const std::array<NetType, 9> types{{
        {"tcp", tcp_type, true},
        {"o2ib", o2ib_type, true},
        {"lo", loopback_type, false},
        {"gni", 13, false},
        {"gip", 14, true},
        {"ptlf", 15, false},
        {"kfi", 16, false},
        {"efa", 18, true},
        {"bxi3f", 19, false},
    }};
    return types;
}

bool same_subnet(const Nid& a, const Nid& b, unsigned prefix_bits) {
    const auto left = a.address();
    const auto right = b.address();
    if (a.net() != b.net() || left.size() != right.size()) return false;
    for (std::size_t at = 0; at < left.size() && prefix_bits > 0; ++at) {
        const unsigned bits = std::min(prefix_bits, 8U);
        if ((left[at] ^ right[at]) >> (8 - bits) != 0) return false;
        prefix_bits -= bits;
    }
    return true;
}

}  // namespace wire
}  // namespace railyard
