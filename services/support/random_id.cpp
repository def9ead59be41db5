#include "services/support/random_id.hpp"

#include <random>

namespace railyard::support {

std::uint64_t random_id() {
    std::random_device source;
    return std::uniform_int_distribution<std::uint64_t>{0, id_mask}(source);
}

}  // namespace railyard::support
