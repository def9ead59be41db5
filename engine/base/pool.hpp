// Reuses the memory of objects that come and go with each message.
#pragma once

#include <cstddef>
#include <new>
#include <utility>

namespace railyard::engine {

template <typename T>
class Pool {
public:
    Pool() = default;
    Pool(const Pool&) = delete;
    Pool& operator=(const Pool&) = delete;
    ~Pool() {
        while (spare_ != nullptr) ::operator delete(take());
    }

    template <typename... Arguments>
    [[nodiscard]] T& make(Arguments&&... arguments) {
        void* memory = spare_ != nullptr ? take() : ::operator new(sizeof(T));
        ++in_use_;
        return *new (memory) T(std::forward<Arguments>(arguments)...);
    }

    void destroy(T& object) {
        object.~T();
        --in_use_;
        if (spare_count_ == most_spare) {
            ::operator delete(&object);
        } else {
            spare_ = new (&object) Spare{spare_};
            ++spare_count_;
        }
    }

    [[nodiscard]] std::size_t in_use() const { return in_use_; }

private:
#ifdef __SANITIZE_ADDRESS__
    static constexpr std::size_t most_spare = 0;  // So that a use after destroy() is seen.
#else
    static constexpr std::size_t most_spare = 8192;
#endif

    struct Spare {
        Spare* next;
    };

    void* take() {
        --spare_count_;
        return std::exchange(spare_, spare_->next);
    }

    Spare* spare_ = nullptr;
    std::size_t spare_count_ = 0;
    std::size_t in_use_ = 0;
};

}  // namespace railyard::engine
