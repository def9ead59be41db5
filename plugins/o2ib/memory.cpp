#include "plugins/o2ib/memory.hpp"

#include <algorithm>
#include <bit>

namespace railyard::o2ib {
namespace {

constexpr std::size_t most_spare_staging = 16;
constexpr std::uint32_t smallest_staging = 64 * 1024;

struct Survey {
    explicit Survey(const ry_buffer& buffer) : region{buffer.segments->region} {
        const std::uint8_t* end = nullptr;
        wire::for_each_piece(buffer, [&](std::uint8_t* piece, std::size_t length, const ry_segment& segment) {
            if (pieces++ == 0) end = base = piece;
            is_contiguous = is_contiguous && piece == end;
            is_registered = is_registered && segment.region != nullptr;
            if (segment.region != region) region = nullptr;
            end = piece + length;
        });
    }

    std::uint8_t* base = nullptr;
    const ry_region* region;  ///< If one holds it all.
    unsigned pieces = 0;
    bool is_contiguous = true;
    bool is_registered = true;
};

}  // namespace

bool Memory::doubt_windows() { return !has_window_worked_ && std::exchange(uses_windows_, false); }

ibv_mr& Memory::registration_of(const ry_region& region) {
    if (region.index >= regions_.size()) regions_.resize(region.index + 1);
    Registration& registration = regions_[region.index];
    if (!registration) registration = register_for_good(device_, region.base, region.length);
    return *registration;
}

void Memory::forget(const ry_region& region) {
    if (region.index < regions_.size()) regions_[region.index].reset();
}

bool Memory::is_contiguous(const ry_buffer& buffer) { return Survey{buffer}.is_contiguous; }

void Memory::map(Mapping& mapping, const ry_buffer& buffer, Role role) {
    const Survey survey{buffer};
    if (survey.is_registered && survey.pieces <= RY_MAX_SEGMENTS) {
        // Now, so that nothing can fail once work requests are being written.
        wire::for_each_piece(
            buffer, [&](auto, auto, const ry_segment& segment) { registration_of(*segment.region); });
        mapping.pieces = survey.pieces;
        return;
    }
    if (survey.is_contiguous) {
        try {
            mapping.base = survey.base;
            return register_alone(mapping, buffer.length, role == Role::sink ? IBV_ACCESS_LOCAL_WRITE : 0);
        } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): not all memory can be pinned. Copy it.
        }
    }
    stage(mapping, buffer, role);
}

void Memory::expose(Mapping& mapping, const ry_buffer& buffer, Role role) {
    const unsigned access =
        role == Role::sink ? IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_REMOTE_READ;
    const auto make_key = [&] {
        if (mapping.registration != nullptr) mapping.window = take_window();
        if (!mapping.window) register_alone(mapping, buffer.length, access);
        mapping.remote_key = mapping.window ? ibv_inc_rkey(mapping.window->rkey) : mapping.own->rkey;
    };
    // One key cannot cover scattered pieces without covering what lies between them.
    if (const Survey survey{buffer}; survey.is_contiguous) {
        try {
            mapping.base = survey.base;
            if (survey.region != nullptr && uses_windows_)
                mapping.registration = &registration_of(*survey.region);
            return make_key();
        } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): not all memory can be pinned. Copy it.
        }
    }
    stage(mapping, buffer, role);
    make_key();
}

void Memory::stage(Mapping& mapping, const ry_buffer& buffer, Role role) {
    const auto spare =
        std::ranges::find_if(spare_staging_, [&](const Slab& slab) { return slab.size() >= buffer.length; });
    if (spare != spare_staging_.end()) {
        std::iter_swap(spare, spare_staging_.end() - 1);
        mapping.staging.emplace(std::move(spare_staging_.back()));
        spare_staging_.pop_back();
    } else {
        spare_staging_.clear();  // They are too small, and count against the limit on locked memory.
        mapping.staging.emplace(device_, std::bit_ceil(std::max(buffer.length, smallest_staging)));
    }
    ++tally_.copies;
    mapping.base = mapping.staging->data();
    mapping.registration = &mapping.staging->registration();
    if (role == Role::source) wire::gather(buffer, mapping.base);
}

void Memory::register_alone(Mapping& mapping, std::uint32_t length, unsigned access) {
    mapping.own = register_range(device_, mapping.base, length, access);
    mapping.registration = mapping.own.get();
    ++tally_.registrations;
}

Window Memory::take_window() {
    if (!uses_windows_) return {};
    if (spare_windows_.empty()) return Window{ibv_alloc_mw(&device_.domain(), IBV_MW_TYPE_2)};
    Window window = std::move(spare_windows_.back());
    spare_windows_.pop_back();
    return window;
}

void Memory::recycle_window(Mapping& mapping) {
    has_window_worked_ = true;
    mapping.window->rkey = mapping.remote_key;  // The provider leaves this to us, and names the window by it.
    spare_windows_.push_back(std::move(mapping.window));
}

void Memory::release(Mapping& mapping, const ry_buffer& arrived) {
    mapping.window.reset();
    mapping.own.reset();
    if (mapping.staging) {
        wire::scatter(arrived, mapping.base);
        if (spare_staging_.size() < most_spare_staging) spare_staging_.push_back(std::move(*mapping.staging));
        mapping.staging.reset();
    }
    mapping.base = nullptr;
    mapping.registration = nullptr;
    mapping.pieces = 1;
}

}  // namespace railyard::o2ib
