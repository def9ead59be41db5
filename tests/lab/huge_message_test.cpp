#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "platform/descriptor.hpp"
#include "services/support/pages.hpp"
#include "tests/services/two_nodes.hpp"

namespace railyard {
namespace {

constexpr std::size_t size = (4_GiB + 64_MiB).count();
constexpr std::size_t block = (4_MiB).count();
/// Blocks with memory of their own: at the ends, and on each side of where 31 and 32 bits overflow.
constexpr std::array<std::size_t, 6> witnesses{0, 511, 512, 1023, 1024, size / block - 1};

/// `size` bytes of addresses on a few MiB of memory: all blocks but the witnesses are the same one.
support::Pages thin_buffer() {
    support::Pages pages = support::Pages::map(Bytes{size}).value();
    const platform::Descriptor shared{memfd_create("block", 0)};
    EXPECT_EQ(ftruncate(shared.get(), block), 0);
    for (std::size_t n = 0; n < size / block; ++n) {
        if (std::ranges::count(witnesses, n) > 0) continue;
        EXPECT_NE(mmap(&pages.bytes()[n * block], block, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_FIXED | MAP_POPULATE, shared.get(), 0),
                  MAP_FAILED);
    }
    return pages;
}

using HugeMessage = test::TwoNodes;

TEST_F(HugeMessage, OfOverFourGibibytesArrivesAsOne) {
    const support::Pages source = thin_buffer();
    const support::Pages target = thin_buffer();
    for (const std::size_t n : witnesses) {
        for (std::size_t at = n * block; at < (n + 1) * block; at += 4093) {
            source.bytes()[at] = static_cast<std::byte>(at % 251 + 1);
        }
    }
    Endpoint inbox = server.open();
    Endpoint outbox = client.open();
    inbox.post({.portal = Portal{1}, .memory = target.bytes()}).value();
    outbox.put({.to = server_id, .portal = Portal{1}, .data = source.bytes()}).value();

    for (Endpoint* end : {&outbox, &inbox}) {
        const Event event = end->wait().value_or(Event{});
        EXPECT_TRUE(event.ok()) << describe(event.error);
        EXPECT_EQ(event.length.count(), size);
    }
    for (const std::size_t n : witnesses) {
        EXPECT_EQ(std::memcmp(&source.bytes()[n * block], &target.bytes()[n * block], block), 0)
            << "block " << n;
    }
}

}  // namespace
}  // namespace railyard
