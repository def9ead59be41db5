// The messages of the kernel's lnet_selftest. Each has 160 bytes, in its sender's byte order.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "railyard/event.hpp"
#include "wire/bytes.hpp"

namespace railyard::lst {

inline constexpr Portal test_portal{50};
inline constexpr Portal framework_portal{51};
/// For replies and bulk data, under numbers that the caller picks.
inline constexpr Portal reply_portal{52};
static_assert(test_portal >= first_reserved_portal && framework_portal >= first_reserved_portal &&
              reply_portal >= first_reserved_portal);

inline constexpr Bytes max_length = 1_MiB;
inline constexpr std::uint32_t max_concurrency = 1024;
/// The kernel's `rpc_timeout`.
inline constexpr Duration rpc_timeout = 64s;

/// Also the match bits of a request.
enum class Service : std::uint32_t {
    debug = 0,
    make_session = 1,
    remove_session = 2,
    batch = 3,
    test = 4,
    query_stat = 5,
    brw = 11,
    ping = 12,
};

[[nodiscard]] constexpr Portal portal_of(Service service) {
    return service < Service::brw ? framework_portal : test_portal;
}

/// Linux's numbers on x86, whatever the host's are.
enum class Status : std::uint32_t {
    ok = 0,
    no_entry = 2,
    no_session = 3,
    no_memory = 12,
    busy = 16,
    invalid = 22,
    protocol = 71,
    corrupt = 74,
    has_own_selftest = 95,  ///< Only from Railyard to Railyard: see `asks_for_railyard`.
};

/// The only feature that there is: lengths count bytes, not pages.
inline constexpr std::uint32_t byte_lengths = 1;
inline constexpr std::uint32_t page_bytes = 4096;
inline constexpr std::uint32_t ping_magic = 0xbabeface;
inline constexpr std::uint32_t endless = 0xffffffff;

enum class BatchOperation : std::uint32_t { run = 1, stop = 2, query = 3 };
/// As the client sees it.
enum class Direction : std::uint32_t { read = 1, write = 2 };
enum class Check : std::uint32_t { none = 1, simple = 2, full = 3 };

/// What one BRW moves.
struct Transfer {
    Direction direction{};
    Check check{};
    Bytes length{};

    [[nodiscard]] bool is_valid() const;
    /// A kernel that is asked for part of a word, with any check or none, fails an assertion and panics.
    [[nodiscard]] bool may_be_asked_for() const { return is_valid() && length.count() % 8 == 0; }
};

struct SessionId {
    static constexpr std::uint64_t nobody = ~std::uint64_t{0};

    std::uint64_t console = nobody;  ///< Its NID, in 64 bits.
    std::uint64_t stamp = nobody;

    friend bool operator==(const SessionId&, const SessionId&) = default;
};

/// In a DEBUG, whose session a kernel does not read.
inline constexpr SessionId asks_for_railyard{SessionId::nobody, 0x6472'6179'6c69'6172};

/// A std::string is a name: 32 bytes, ended by a zero.
template <typename T, std::size_t Offset>
struct Field {
    using Value = T;
};

namespace field {
inline constexpr Field<std::uint32_t, 0> magic;
inline constexpr Field<std::uint32_t, 4> version;
inline constexpr Field<std::uint32_t, 8> type;
inline constexpr Field<std::uint32_t, 20> features;

// Of requests.
inline constexpr Field<std::uint64_t, 24> reply_id;
inline constexpr Field<std::uint64_t, 32> bulk_id;  ///< TEST and BRW.
inline constexpr Field<SessionId, 32> session;      ///< The framework's, but for TEST.
inline constexpr Field<std::uint32_t, 48> force;
inline constexpr Field<std::string, 52> new_name;
inline constexpr Field<std::uint64_t, 48> batch_id;
inline constexpr Field<BatchOperation, 56> batch_operation;
inline constexpr Field<std::uint32_t, 60> batch_test;
inline constexpr Field<std::uint32_t, 64> batch_aborts;
inline constexpr Field<SessionId, 40> test_session;
inline constexpr Field<std::uint64_t, 56> test_batch;
inline constexpr Field<Service, 64> test_service;
inline constexpr Field<std::uint32_t, 68> test_loops;
inline constexpr Field<std::uint32_t, 72> test_concurrency;
inline constexpr Field<std::uint8_t, 76> test_is_client;
inline constexpr Field<std::uint8_t, 77> test_stops_on_error;
inline constexpr Field<std::uint32_t, 78> test_servers;
inline constexpr Field<std::uint16_t, 82> test_direction;  ///< These four go with `byte_lengths`,
inline constexpr Field<std::uint16_t, 84> test_check;
inline constexpr Field<std::uint32_t, 86> test_length;
inline constexpr Field<std::uint32_t, 90> test_offset;
inline constexpr Field<Direction, 82> paged_direction;  ///< and these three without.
inline constexpr Field<std::uint32_t, 86> paged_pages;
inline constexpr Field<Check, 90> paged_check;
inline constexpr Field<std::uint32_t, 32> ping_mark;
inline constexpr Field<std::uint32_t, 36> ping_sequence;
inline constexpr Field<Direction, 40> brw_direction;
inline constexpr Field<std::uint32_t, 44> brw_length;
inline constexpr Field<Check, 48> brw_check;

// Of replies.
inline constexpr Field<Status, 24> status;
inline constexpr Field<SessionId, 28> current_session;
inline constexpr Field<std::uint32_t, 44> timeout_seconds;  ///< MAKE_SESSION and DEBUG.
inline constexpr Field<std::string, 48> holder_name;
inline constexpr Field<std::string, 52> debug_name;
inline constexpr Field<std::uint32_t, 44> active;
inline constexpr Field<std::uint32_t, 28> pong_mark;
inline constexpr Field<std::uint32_t, 32> pong_sequence;
inline constexpr Field<std::uint32_t, 44> running_ms;
inline constexpr Field<std::uint32_t, 48> active_batches;
inline constexpr Field<std::uint32_t, 56> brw_errors;
inline constexpr Field<std::uint32_t, 60> ping_errors;
inline constexpr Field<std::uint32_t, 64> rpc_errors;
inline constexpr Field<std::uint32_t, 68> rpcs_sent;
inline constexpr Field<std::uint32_t, 72> rpcs_received;
inline constexpr Field<std::uint32_t, 76> rpcs_dropped;
inline constexpr Field<std::uint32_t, 80> rpcs_expired;
inline constexpr Field<std::uint64_t, 84> bytes_fetched;
inline constexpr Field<std::uint64_t, 92> bytes_delivered;
inline constexpr Field<std::uint32_t, 112> messages_sent;
inline constexpr Field<std::uint32_t, 116> messages_received;
inline constexpr Field<std::uint32_t, 120> messages_routed;
inline constexpr Field<std::uint32_t, 124> messages_dropped;
inline constexpr Field<std::uint64_t, 128> bytes_sent;
inline constexpr Field<std::uint64_t, 136> bytes_received;
inline constexpr Field<std::uint64_t, 144> bytes_routed;
}  // namespace field

class Message {
public:
    static constexpr std::uint32_t magic = 0xeeb0f00d;
    static constexpr std::uint32_t version = 1;
    static constexpr Bytes size = 160_B;

    [[nodiscard]] static Message request(Service service, std::uint32_t features,
                                         wire::ByteOrder order = wire::ByteOrder::little);
    [[nodiscard]] static Message reply(Service service, std::uint32_t features);
    /// False for a service that does not exist.
    [[nodiscard]] bool is_request_for(Service service) const;
    [[nodiscard]] bool is_reply_from(Service service) const;

    [[nodiscard]] wire::ByteOrder order() const {
        return wire::load<std::uint32_t>(bytes.data(), wire::ByteOrder::big) == magic
                   ? wire::ByteOrder::big
                   : wire::ByteOrder::little;
    }

    template <typename T, std::size_t Offset>
    [[nodiscard]] T get(Field<T, Offset> /*field*/) const {
        if constexpr (std::is_same_v<T, std::string>) {
            return name_at(Offset);
        } else if constexpr (std::is_same_v<T, SessionId>) {
            return {get(Field<std::uint64_t, Offset>{}), get(Field<std::uint64_t, Offset + 8>{})};
        } else {
            return static_cast<T>(wire::load<std::make_unsigned_t<T>>(&std::get<Offset>(bytes), order()));
        }
    }

    template <typename T, std::size_t Offset>
    Message& set(Field<T, Offset> /*field*/, const typename Field<T, Offset>::Value& value) {
        if constexpr (std::is_same_v<T, std::string>) {
            set_name_at(Offset, value);
        } else if constexpr (std::is_same_v<T, SessionId>) {
            set(Field<std::uint64_t, Offset>{}, value.console);
            set(Field<std::uint64_t, Offset + 8>{}, value.stamp);
        } else {
            wire::store(&std::get<Offset>(bytes), static_cast<std::make_unsigned_t<T>>(value), order());
        }
        return *this;
    }

    std::array<std::uint8_t, size.count()> bytes{};

private:
    [[nodiscard]] std::string name_at(std::size_t offset) const;
    void set_name_at(std::size_t offset, std::string_view name);
};

/// The parameters of a TEST for a BRW client; nothing if they are invalid.
[[nodiscard]] std::optional<Transfer> transfer_of_test(const Message& test);

/// How much a client fetches from the console to learn its servers; zero if the TEST names too few or many.
[[nodiscard]] Bytes server_list_size(const Message& test);
/// Nothing, if the list is cut short.
[[nodiscard]] std::optional<std::vector<PeerId>> decode_servers(const Message& test,
                                                                std::span<const std::uint8_t> list);

}  // namespace railyard::lst
