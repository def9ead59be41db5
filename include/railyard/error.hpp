// Errors as values: a code for programs; the place, the cause and the cure for people.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "railyard/abi.hpp"

namespace railyard {

enum class Errc : std::uint8_t {
    none,
    invalid_argument,
    bad_config,
    not_permitted,
    address_in_use,
    no_resources,
    system,      ///< A call to the operating system or to a driver failed.
    queue_full,  ///< Too much is waiting. Try again after an event.
    timed_out,
    cancelled,
    shut_down,     ///< The node stopped, or the endpoint was closed.
    no_route,      ///< The peer is on none of this node's nets.
    peer_refused,  ///< Nobody listens at any of the peer's NIDs.
    peer_restarted,
    peer_gone,    ///< The peer shut down, or forgot this node.
    no_match,     ///< The target has no buffer for it.
    too_big,      ///< It does not fit the buffer that matched.
    buffer_gone,  ///< The target withdrew its buffer in mid-transfer.
    abandoned,    ///< The initiator gave up in mid-transfer, or its link broke.
    not_supported,
    protocol,  ///< The peer sent, or says that it was sent, something invalid.
};

/// A few words on a code, such as "the deadline passed".
[[nodiscard]] RAILYARD_API std::string_view describe(Errc code);

struct Error {
    Errc code = Errc::none;
    std::string cause{};
    std::string cure{};
    std::string place{};  ///< Such as "node.toml:7". May be empty, as may the cure.

    /// "place: cause", and the cure on an indented second line.
    [[nodiscard]] RAILYARD_API std::string to_string() const;
};

/// Thrown by value(), `*` and `->` of a Result that holds an error, for callers who prefer exceptions.
class RAILYARD_API Failure : public std::runtime_error {
public:
    explicit Failure(Error error) : std::runtime_error{error.to_string()}, error_{std::move(error)} {}
    [[nodiscard]] const Error& error() const noexcept { return error_; }

private:
    Error error_;
};

/// A value, or the reason why there is none.
template <typename T>
class [[nodiscard]] Result {
public:
    Result(T value) : state_{std::in_place_index<0>, std::move(value)} {}
    Result(Error error) : state_{std::in_place_index<1>, std::move(error)} {}

    explicit operator bool() const noexcept { return state_.index() == 0; }
    [[nodiscard]] const Error& error() const { return std::get<1>(state_); }

    T& value() & { return *checked(*this); }
    const T& value() const& { return *checked(*this); }  // NOLINT(modernize-use-nodiscard): also a check.
    T value() && { return std::move(*checked(*this)); }

    T& operator*() & { return value(); }
    const T& operator*() const& { return value(); }
    T operator*() && { return std::move(value()); }
    T* operator->() { return &value(); }
    const T* operator->() const { return &value(); }

private:
    static auto* checked(auto& self) {
        if (!self) throw Failure{self.error()};
        return &std::get<0>(self.state_);
    }

    std::variant<T, Error> state_;
};

template <>
class [[nodiscard]] Result<void> {
public:
    Result() = default;
    Result(Error error) : error_{std::move(error)} {}

    explicit operator bool() const noexcept { return !error_; }
    [[nodiscard]] const Error& error() const {
        if (!error_) throw std::bad_optional_access{};
        return *error_;
    }
    void value() const {
        if (error_) throw Failure{*error_};
    }

private:
    std::optional<Error> error_;
};

}  // namespace railyard
