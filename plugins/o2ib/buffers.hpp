// The plugin's own registered memory: buffers for messages to send and to receive.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "plugins/o2ib/device.hpp"
#include "plugins/o2ib/tally.hpp"

namespace railyard::o2ib {

[[nodiscard]] Registration register_range(const Device& device, void* base, std::size_t size,
                                          unsigned access);
/// Local access, and windows if the adapter has them. No peer can use its key.
[[nodiscard]] Registration register_for_good(const Device& device, void* base, std::size_t size);

/// Registered pages near the adapter.
class Slab {
public:
    Slab(const Device& device, std::size_t size);

    [[nodiscard]] std::uint8_t* data() const { return pages_.get(); }
    [[nodiscard]] std::size_t size() const { return pages_.get_deleter().size; }
    [[nodiscard]] ibv_mr& registration() const { return *registration_; }

private:
    struct Unmap {
        std::size_t size;
        void operator()(std::uint8_t* pages) const noexcept;
    };

    std::unique_ptr<std::uint8_t, Unmap> pages_;
    Registration registration_;
};

struct SendBuffer {
    std::uint8_t* data = nullptr;
    std::uint32_t key = 0;
};

/// For all connections, so that this memory follows the work in flight and not the number of peers.
class SendBuffers {
public:
    explicit SendBuffers(const Device& device) : device_{device} { grow(); }

    /// Makes sure that there is one to take.
    void provide() {
        if (spare_.empty()) grow();
    }
    [[nodiscard]] SendBuffer take() {
        const SendBuffer buffer = spare_.back();
        spare_.pop_back();
        return buffer;
    }
    void give_back(const SendBuffer& buffer) { spare_.push_back(buffer); }

private:
    void grow();

    const Device& device_;
    std::vector<Slab> slabs_;
    std::vector<SendBuffer> spare_;
};

/// The receive buffers of one queue pair, or of a queue that many share. A work request's id is its index.
class Receives {
public:
    Receives(const Device& device, Tally& tally, unsigned count, bool is_shared);

    [[nodiscard]] ibv_srq* shared_queue() const { return shared_.get(); }
    [[nodiscard]] unsigned count() const { return static_cast<unsigned>(requests_.size()); }
    /// The buffer stays as it is until the next post().
    const std::uint8_t* consume(std::uint64_t index) {
        requests_[index].next = consumed_;
        consumed_ = &requests_[index];
        return slab_.data() + index * message_bytes;
    }
    /// Posts all that were consumed, in one call. A shared queue needs no queue pair.
    void post(ibv_qp* queue_pair);

    /// A queue pair that dies in mid-message may take a shared buffer with it, and nothing says which.
    void count_departure() { ++departures_; }
    [[nodiscard]] bool is_worn() const { return departures_ >= count() / 2; }

private:
    Tally& tally_;
    Slab slab_;
    Owned<ibv_srq, ibv_destroy_srq> shared_;
    std::vector<ibv_sge> entries_;
    std::vector<ibv_recv_wr> requests_;
    ibv_recv_wr* consumed_ = nullptr;
    unsigned departures_ = 0;
};

}  // namespace railyard::o2ib
