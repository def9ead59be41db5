// The memory behind a descriptor or an entry.
#pragma once

#include <portals4.h>
#include <sys/uio.h>

#include <cstdint>
#include <span>
#include <vector>

namespace railyard::softportals {

/// Transfers refer to it by offset and keep no address, so it can be swapped for a copy under them.
class Memory {
public:
    static constexpr std::size_t most_pieces = 1024;

    /// False if there are too many pieces.
    [[nodiscard]] bool assign(void* start, ptl_size_t length, unsigned options);
    /// As PtlSoftMDDetach.
    void detach();
    /// Frees the copy, if there is one.
    void clear() { copy_ = std::vector<std::uint8_t>{}; }

    [[nodiscard]] std::uint64_t length() const { return length_; }
    [[nodiscard]] bool is_detached() const { return is_detached_; }
    /// Fills `out` with the first pieces of a range, and says how many.
    [[nodiscard]] std::size_t locate(std::uint64_t offset, std::uint64_t length, std::span<iovec> out) const;
    [[nodiscard]] void* address_of(std::uint64_t offset) const;
    void write(std::uint64_t offset, std::span<const std::uint8_t> bytes) const;

    unsigned users = 0;  ///< Transfers that may still touch it.

private:
    std::vector<ptl_iovec_t> pieces_;
    std::vector<std::uint8_t> copy_;
    std::uint64_t length_ = 0;
    bool is_detached_ = false;
};

}  // namespace railyard::softportals
