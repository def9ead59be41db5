#include "plugins/o2ib/buffers.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <utility>

namespace railyard::o2ib {
namespace {

constexpr std::size_t send_buffers_in_a_slab = 32;

std::uint8_t* map_pages(std::size_t size) {
    void* pages = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) fail("cannot allocate buffers");
    return static_cast<std::uint8_t*>(pages);
}

}  // namespace

Registration register_range(const Device& device, void* base, std::size_t size, unsigned access) {
    Registration registration{ibv_reg_mr(&device.domain(), base, size, access)};
    if (!registration) {
        const int error_number = errno;
        fail(fmt::format("cannot register {} bytes with {}", size, device.name()), error_number);
    }
    return registration;
}

Registration register_for_good(const Device& device, void* base, std::size_t size) {
    return register_range(device, base, size,
                          IBV_ACCESS_LOCAL_WRITE | (device.has_windows() ? IBV_ACCESS_MW_BIND : 0));
}

void Slab::Unmap::operator()(std::uint8_t* pages) const noexcept { ::munmap(pages, size); }

Slab::Slab(const Device& device, std::size_t size) : pages_{map_pages(size), Unmap{size}} {
    const NearDevice near{device};  // Registering is what brings the pages in.
    registration_ = register_for_good(device, data(), size);
}

void SendBuffers::grow() {
    const Slab& slab = slabs_.emplace_back(device_, send_buffers_in_a_slab * message_bytes);
    spare_.reserve(slabs_.size() * send_buffers_in_a_slab);
    for (std::size_t at = 0; at < slab.size(); at += message_bytes)
        spare_.push_back({slab.data() + at, slab.registration().lkey});
}

Receives::Receives(const Device& device, Tally& tally, unsigned count, bool is_shared)
    : tally_{tally}, slab_{device, std::size_t{count} * message_bytes}, entries_(count), requests_(count) {
    for (std::size_t index = 0; index < count; ++index) {
        requests_[index] = {index, nullptr, &entries_[index], 1};
        entries_[index] = {reinterpret_cast<std::uintptr_t>(consume(index)), message_bytes,
                           slab_.registration().lkey};
    }
    if (!is_shared) return;
    const NearDevice near{device};
    ibv_srq_init_attr wanted{nullptr, {count, 1, 0}};
    shared_.reset(need(ibv_create_srq(&device.domain(), &wanted), "cannot make a shared receive queue"));
    post(nullptr);
}

void Receives::post(ibv_qp* queue_pair) {
    ibv_recv_wr* first = std::exchange(consumed_, nullptr);
    if (first == nullptr) return;
    ++tally_.receive_posts;
    ibv_recv_wr* refused = nullptr;
    need_success(shared_ ? ibv_post_srq_recv(shared_.get(), first, &refused)
                         : ibv_post_recv(queue_pair, first, &refused),
                 "cannot post receive buffers");
}

}  // namespace railyard::o2ib
