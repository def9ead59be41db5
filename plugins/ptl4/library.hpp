// One Portals interface, with all the memory that the library may touch. It makes every standard call.
#pragma once

// One vendor's header has no C++ guard.
extern "C" {
#include <portals4.h>
}

#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "plugins/ptl4/adapter.hpp"
#include "plugins/ptl4/codec.hpp"
#include "plugins/ptl4/settings.hpp"

namespace railyard::ptl4 {

/// Calls may come from several threads, but those on one transfer must not overlap.
class Library {
public:
    /// What the library sees of a transfer.
    struct Bulk {
        std::vector<ptl_iovec_t> pieces;
        std::vector<std::uint8_t> staging;
        std::optional<ptl_handle_md_t> descriptor;
        std::optional<ptl_handle_me_t> entry;
    };
    enum class Queue : std::uint8_t { arrivals, completions };

    static constexpr std::size_t most_messages = 1024;
    /// A put has SEND and ACK; an entry has LINK, and PUT or GET.
    static constexpr std::size_t events_of_an_operation = 2;
    static constexpr std::size_t queue_capacity = 8192;

    /// With `pid` 0 the library picks one. Throws Failure.
    Library(std::uint32_t adapter, std::uint32_t pid, const Settings& settings);

    /// Neither a wildcard nor out of range.
    [[nodiscard]] static bool is_address(PortalsId id);
    [[nodiscard]] PortalsId self() const { return self_; }
    [[nodiscard]] std::size_t most_transfers() const { return bulk_.size(); }
    [[nodiscard]] std::uint8_t* message_buffer(SlotKey key) const {
        return &messages_[platform::index_of(key) * largest_message];
    }
    [[nodiscard]] Bulk& bulk(SlotKey key) { return bulk_[platform::index_of(key)]; }

    /// It may block. An event comes back if the library itself will give none.
    [[nodiscard]] std::optional<Event> perform(const Call& call);
    [[nodiscard]] std::optional<Event> take_event(Queue queue);
    [[nodiscard]] std::optional<Event> await_event(ptl_time_t milliseconds);
    /// Whether every put and get has ended.
    [[nodiscard]] bool is_quiet() const { return unanswered_ == 0; }

    [[nodiscard]] ptl_handle_ni_t handle() const { return interface_.handle; }
    [[nodiscard]] ptl_handle_eq_t handle(Queue queue) const {
        return queues_[static_cast<std::size_t>(queue)];
    }

private:
    struct OpenInterface {
        OpenInterface(std::uint32_t adapter, std::uint32_t pid);
        OpenInterface(const OpenInterface&) = delete;
        OpenInterface& operator=(const OpenInterface&) = delete;
        ~OpenInterface();

        ptl_handle_ni_t handle{};
        ptl_ni_limits_t limits{};
    };

    void open_portal(std::uint32_t index, unsigned options, Queue queue);
    [[nodiscard]] int post_buffer(std::size_t number);
    [[nodiscard]] int expose(const Call& call);
    [[nodiscard]] int transmit(const Call& call);
    [[nodiscard]] Event release(SlotKey key);
    [[nodiscard]] std::optional<Event> translate(int result, const ptl_event_t& event);

    std::unique_ptr<std::uint8_t[]> messages_;
    std::unique_ptr<std::uint8_t[]> receive_buffers_;
    std::vector<Bulk> bulk_;
    OpenInterface interface_;  ///< After the memory, so that it is closed first.
    std::array<ptl_handle_eq_t, 2> queues_{};
    ptl_handle_md_t message_descriptor_{};
    PortalsId self_;
    std::atomic<int> unanswered_{0};
};

}  // namespace railyard::ptl4
