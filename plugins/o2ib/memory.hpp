// Makes a message's buffer reachable for the adapter, or for one peer, for the length of one transfer.
#pragma once

#include <optional>
#include <vector>

#include "plugins/o2ib/buffers.hpp"
#include "wire/buffer.hpp"

namespace railyard::o2ib {

enum class Role : std::uint8_t { source, sink };

/// Destroying it revokes whatever key it gave out.
struct Mapping {
    /// Where the bytes are, if in one piece. Otherwise the buffer's pieces all lie in regions.
    std::uint8_t* base = nullptr;
    ibv_mr* registration = nullptr;
    unsigned pieces = 1;
    std::uint32_t remote_key = 0;

    std::optional<Slab> staging;
    Registration own;
    Window window;
};

class Memory {
public:
    Memory(const Device& device, Tally& tally, bool wants_windows)
        : device_{device}, tally_{tally}, uses_windows_{wants_windows && device.has_windows()} {}

    [[nodiscard]] bool uses_windows() const { return uses_windows_; }
    /// A bind has failed. Says whether that ends the use of windows, because none has ever worked.
    bool doubt_windows();

    /// Registers it if that has not been done, as on an adapter that came after it.
    ibv_mr& registration_of(const ry_region& region);
    void forget(const ry_region& region);

    [[nodiscard]] static bool is_contiguous(const ry_buffer& buffer);
    /// For our own work requests.
    void map(Mapping& mapping, const ry_buffer& buffer, Role role);
    /// For the peer's: one piece under one key. If that gives the mapping a window, it has yet to be bound.
    void expose(Mapping& mapping, const ry_buffer& buffer, Role role);
    /// The adapter has invalidated the window, so it can serve again.
    void recycle_window(Mapping& mapping);
    /// Revokes the key. `arrived` is the part of a sink that now holds data.
    void release(Mapping& mapping, const ry_buffer& arrived = {});

private:
    void stage(Mapping& mapping, const ry_buffer& buffer, Role role);
    void register_alone(Mapping& mapping, std::uint32_t length, unsigned access);
    [[nodiscard]] Window take_window();

    const Device& device_;
    Tally& tally_;
    bool uses_windows_;
    bool has_window_worked_ = false;
    std::vector<Registration> regions_;
    std::vector<Slab> spare_staging_;
    std::vector<Window> spare_windows_;
};

}  // namespace railyard::o2ib
