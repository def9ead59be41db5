#include "softportals/memory.hpp"

#include <algorithm>
#include <cstring>

namespace railyard::softportals {

bool Memory::assign(void* start, ptl_size_t length, unsigned options) {
    if ((options & PTL_IOVEC) == 0) {
        pieces_.assign(1, {start, length});
    } else if (length <= most_pieces) {
        const auto* first = static_cast<const ptl_iovec_t*>(start);
        pieces_.assign(first, first + length);
    } else {
        return false;
    }
    length_ = 0;
    for (const ptl_iovec_t& piece : pieces_) length_ += piece.iov_len;
    is_detached_ = false;
    return true;
}

void Memory::detach() {
    if (is_detached_) return;
    is_detached_ = true;
    if (users == 0) return;
    copy_.reserve(length_);
    for (const ptl_iovec_t& piece : pieces_) {
        const auto* bytes = static_cast<const std::uint8_t*>(piece.iov_base);
        copy_.insert(copy_.end(), bytes, bytes + piece.iov_len);
    }
    pieces_.assign(1, {copy_.data(), length_});
}

std::size_t Memory::locate(std::uint64_t offset, std::uint64_t length, std::span<iovec> out) const {
    std::size_t count = 0;
    for (auto piece = pieces_.begin(); piece != pieces_.end() && length > 0 && count < out.size(); ++piece) {
        const std::uint64_t skipped = std::min(offset, piece->iov_len);
        const std::uint64_t taken = std::min(length, piece->iov_len - skipped);
        if (taken > 0) out[count++] = {static_cast<std::uint8_t*>(piece->iov_base) + skipped, taken};
        offset -= skipped;
        length -= taken;
    }
    return count;
}

void* Memory::address_of(std::uint64_t offset) const {
    iovec piece{};
    return locate(offset, 1, {&piece, 1}) == 1 ? piece.iov_base : nullptr;
}

void Memory::write(std::uint64_t offset, std::span<const std::uint8_t> bytes) const {
    iovec piece{};
    while (locate(offset, bytes.size(), {&piece, 1}) == 1) {
        std::memcpy(piece.iov_base, bytes.data(), piece.iov_len);
        offset += piece.iov_len;
        bytes = bytes.subspan(piece.iov_len);
    }
}

}  // namespace railyard::softportals
