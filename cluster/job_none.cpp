#include "cluster/job.hpp"

namespace railyard::cluster {

std::unique_ptr<Job> Job::join() {
    throw Failure{{Errc::invalid_argument, "this railyard was built without PMIx",
                   "install libpmix-dev, and build it again with -DRAILYARD_PMIX=ON"}};
}

}  // namespace railyard::cluster
