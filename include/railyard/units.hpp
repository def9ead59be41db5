// Sizes, rates and times that cannot be mistaken for each other.
#pragma once

#include <chrono>
#include <compare>
#include <cstdint>

namespace railyard {

using Duration = std::chrono::nanoseconds;
using TimePoint = std::chrono::time_point<std::chrono::steady_clock, Duration>;

/// A size or an offset.
class Bytes {
public:
    constexpr Bytes() = default;
    constexpr explicit Bytes(std::uint64_t count) : count_{count} {}

    [[nodiscard]] constexpr std::uint64_t count() const { return count_; }
    [[nodiscard]] constexpr bool is_zero() const { return count_ == 0; }

    constexpr Bytes& operator+=(Bytes other) { return *this = *this + other; }
    constexpr Bytes& operator-=(Bytes other) { return *this = *this - other; }
    friend constexpr Bytes operator+(Bytes a, Bytes b) { return Bytes{a.count_ + b.count_}; }
    friend constexpr Bytes operator-(Bytes a, Bytes b) { return Bytes{a.count_ - b.count_}; }
    friend constexpr Bytes operator*(Bytes a, std::uint64_t times) { return Bytes{a.count_ * times}; }
    friend constexpr Bytes operator/(Bytes a, std::uint64_t parts) { return Bytes{a.count_ / parts}; }
    friend constexpr bool operator==(Bytes, Bytes) = default;
    friend constexpr auto operator<=>(Bytes, Bytes) = default;

private:
    std::uint64_t count_ = 0;
};

class Rate {
public:
    constexpr Rate() = default;

    [[nodiscard]] static constexpr Rate from_bits_per_second(double bits) { return Rate{bits / 8e9}; }
    [[nodiscard]] constexpr double bits_per_second() const { return bytes_per_ns_ * 8e9; }

    /// `time` must be above zero.
    [[nodiscard]] static constexpr Rate of(Bytes size, Duration time) {
        return Rate{static_cast<double>(size.count()) / static_cast<double>(time.count())};
    }
    /// `rate` must be above zero.
    friend constexpr Duration operator/(Bytes size, Rate rate) {
        return Duration{static_cast<Duration::rep>(static_cast<double>(size.count()) / rate.bytes_per_ns_)};
    }
    friend constexpr Bytes operator*(Rate rate, Duration time) {
        return Bytes{static_cast<std::uint64_t>(rate.bytes_per_ns_ * static_cast<double>(time.count()))};
    }
    friend constexpr Rate operator*(Rate rate, double factor) { return Rate{rate.bytes_per_ns_ * factor}; }
    friend constexpr Rate operator+(Rate a, Rate b) { return Rate{a.bytes_per_ns_ + b.bytes_per_ns_}; }
    friend constexpr bool operator==(Rate, Rate) = default;
    friend constexpr auto operator<=>(Rate, Rate) = default;

private:
    constexpr explicit Rate(double bytes_per_ns) : bytes_per_ns_{bytes_per_ns} {}
    double bytes_per_ns_ = 0;
};

inline namespace literals {

using namespace std::chrono_literals;

// NOLINTBEGIN(readability-identifier-naming): units keep their usual spelling.
constexpr Bytes operator""_B(unsigned long long n) { return Bytes{n}; }
constexpr Bytes operator""_KiB(unsigned long long n) { return Bytes{n << 10U}; }
constexpr Bytes operator""_MiB(unsigned long long n) { return Bytes{n << 20U}; }
constexpr Bytes operator""_GiB(unsigned long long n) { return Bytes{n << 30U}; }
// NOLINTEND(readability-identifier-naming)
constexpr Rate operator""_mbit(unsigned long long n) {
    return Rate::from_bits_per_second(static_cast<double>(n) * 1e6);
}
constexpr Rate operator""_gbit(unsigned long long n) { return 1000_mbit * static_cast<double>(n); }

}  // namespace literals
}  // namespace railyard
