// The completion queues of an interface. Connections share them, so that a poll costs the same for one peer
// as for many; each reserves room for all that it can post, so that none can overflow.
#pragma once

#include <vector>

#include "plugins/o2ib/device.hpp"
#include "plugins/o2ib/tally.hpp"

namespace railyard::o2ib {

class Completions {
public:
    /// `headroom` is kept in every queue, for the buffers of a shared receive queue.
    Completions(const Device& device, Tally& tally, int vector, unsigned headroom);

    [[nodiscard]] ibv_cq& reserve(unsigned entries);
    void release(const ibv_cq& queue, unsigned entries);

    /// Moves a batch from each queue to ready(). Says whether any queue may have more.
    bool collect();
    void collect_all();
    [[nodiscard]] std::vector<ibv_wc>& ready() { return ready_; }

    [[nodiscard]] int descriptor() const { return channel_->fd; }
    /// Makes the next completion wake the descriptor, and collects those that came before.
    void arm();
    void take_wake_ups();

private:
    struct Queue {
        Owned<ibv_cq, ibv_destroy_cq> verbs;
        unsigned room = 0;
        bool is_armed = false;
    };

    Queue& add_queue(unsigned entries);

    const Device& device_;
    Tally& tally_;
    int vector_;
    unsigned headroom_;
    Owned<ibv_comp_channel, ibv_destroy_comp_channel> channel_;
    std::vector<Queue> queues_;
    std::vector<ibv_wc> ready_;
};

}  // namespace railyard::o2ib
