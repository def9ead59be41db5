// One network interface: its objects, and what a put or a get means at each end.
#pragma once

#include <array>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "platform/signal.hpp"
#include "softportals/objects.hpp"
#include "softportals/transport.hpp"

namespace railyard::softportals {

/// A method that gives an int is the API's call of that name.
class Interface final : private Jobs {
public:
    static constexpr ptl_pt_index_t portal_count = 64;

    /// Held during each call. It locks only while the interface has its own thread.
    class Turn {
    public:
        explicit Turn(Interface& interface);
        Turn(const Turn&) = delete;
        Turn& operator=(const Turn&) = delete;
        ~Turn();
        /// Until there may be a new event.
        void wait_until(TimePoint deadline);

    private:
        Interface& interface_;
        std::unique_lock<std::mutex> lock_;
    };

    Interface() = default;
    Interface(const Interface&) = delete;
    Interface& operator=(const Interface&) = delete;
    ~Interface() override;

    /// 0, or an errno.
    [[nodiscard]] int open(const Adapter& adapter, ptl_pid_t pid);
    /// Outside a Turn.
    void take_progress(Key queue_for_losses);
    [[nodiscard]] Transport& transport() { return transport_; }

    int allocate_queue(ptl_size_t count, Key& key);
    int free_queue(Key key);
    int take_event(Key key, ptl_event_t& event);

    // initiator.cpp
    int bind(const ptl_md_t& description, Key& key);
    int release(Key key);
    int detach_descriptor(Key key);
    int submit(Job job);

    // target.cpp
    int allocate_portal(unsigned options, Key queue, ptl_pt_index_t wanted, ptl_pt_index_t& index);
    int free_portal(ptl_pt_index_t index);
    int enable(ptl_pt_index_t index);
    int append(ptl_pt_index_t index, const ptl_me_t& terms, void* user_ptr, Key& key);
    int unlink(Key key);
    int detach_entry(Key key);

private:
    void run(const platform::Signal& stop);
    void stop_thread();

    void sent(Job& job) override;
    void answered(Job& job) override;
    void tell_initiator(const Job& job, ptl_event_kind_t kind);
    void match(Job& job) override;
    void served(Job& job) override;
    [[nodiscard]] Portal* find_portal(ptl_pt_index_t index);
    [[nodiscard]] ptl_ni_fail_t refuse(Portal& portal, ptl_pt_index_t index);
    void tell_target(const Portal& portal, const ptl_event_t& event);
    void lost(ptl_process_t peer, int error) override;

    // Their seeds differ, so that a handle of the wrong kind is not found.
    platform::Slots<EventQueue> queues_;
    platform::Slots<MemoryDescriptor> descriptors_{platform::most_slots, 1ULL << 62U};
    platform::Slots<Entry> entries_{platform::most_slots, 1ULL << 63U};
    std::array<Portal, portal_count> portals_;
    Key queue_for_losses_ = 0;
    Transport transport_{*this};

    bool is_shared_ = true;
    bool has_news_ = false;
    std::mutex mutex_;
    std::condition_variable news_;
    std::optional<platform::Signal> stop_;
    std::thread thread_;
};

}  // namespace railyard::softportals
