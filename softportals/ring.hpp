// A queue that allocates only when it is longer than ever before.
#pragma once

#include <boost/circular_buffer.hpp>

namespace railyard::softportals {

template <typename T>
struct Ring : boost::circular_buffer<T> {
    void push(const T& item) {
        if (this->full()) this->set_capacity(2 * this->size() + 8);
        this->push_back(item);
    }
    T pop() {
        T item = this->front();
        this->pop_front();
        return item;
    }
};

}  // namespace railyard::softportals
