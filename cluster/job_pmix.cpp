// The library is loaded only now, so that no other subcommand needs it or pays for it.
#include <dlfcn.h>
#include <fmt/core.h>
#include <pmix.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "cluster/job.hpp"

namespace railyard::cluster {
namespace {

constexpr const char* library_name = "libpmix.so.2";
constexpr const char* launchers = "start it with `mpirun` or `srun --mpi=pmix`";

pmix_info_t option(const char* key, pmix_value_t value) {
    pmix_info_t info{};
    std::strncpy(info.key, key, PMIX_MAX_KEYLEN);
    info.value = value;
    return info;
}

/// It stays loaded, since its threads and exit handlers may outlive the job.
void* load_library() {
    void* library = ::dlopen(library_name, RTLD_NOW | RTLD_GLOBAL);
    if (library != nullptr) return library;
    throw Failure{
        {Errc::system, fmt::format("cannot load PMIx: {}", ::dlerror()),
         fmt::format("install libpmix2, or put the launcher's {} on LD_LIBRARY_PATH", library_name)}};
}

class PmixJob final : public Job {
public:
    PmixJob() {
        check(init_(&self_, nullptr, 0), "cannot join the job", launchers);
        size_ = get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32)->data.uint32;
    }
    PmixJob(const PmixJob&) = delete;
    PmixJob& operator=(const PmixJob&) = delete;
    ~PmixJob() override { finalize_(nullptr, 0); }

    [[nodiscard]] Rank rank() const override { return self_.rank; }
    [[nodiscard]] Rank size() const override { return size_; }

    void publish(const std::string& key, const std::string& value) override {
        std::string copy = value;
        pmix_value_t text{.type = PMIX_STRING, .data = {.string = copy.data()}};
        check(put_(PMIX_GLOBAL, full_name(key).c_str(), &text), "cannot publish to the job");
        has_news_ = true;
    }

    void meet(Duration patience) override {
        const bool has_news = std::exchange(has_news_, false);
        if (has_news) check(commit_(), "cannot publish to the job");
        const auto seconds = static_cast<int>(std::chrono::ceil<std::chrono::seconds>(patience).count());
        const std::array options{option(PMIX_COLLECT_DATA, {.type = PMIX_BOOL, .data = {.flag = has_news}}),
                                 option(PMIX_TIMEOUT, {.type = PMIX_INT, .data = {.integer = seconds}})};
        check(fence_(nullptr, 0, options.data(), options.size()), "not all ranks came to the next step",
              "see the launcher's messages for a rank that has died or hangs");
    }

    std::string read(Rank from, const std::string& key) override {
        const Value value = get(from, full_name(key).c_str(), PMIX_STRING);
        const std::unique_ptr<char, Free> text{value->data.string};
        return text ? text.get() : "";
    }

private:
    struct Free {
        void operator()(void* memory) const { std::free(memory); }
    };
    using Value = std::unique_ptr<pmix_value_t, Free>;

    static std::string full_name(const std::string& key) { return "railyard." + key; }

    template <typename Function>
    [[nodiscard]] Function* find(const char* name) const {
        if (void* symbol = ::dlsym(library_, name)) return reinterpret_cast<Function*>(symbol);
        throw Failure{{Errc::system, fmt::format("{} has no {}", library_name, name), "use PMIx 2 or later"}};
    }

    void check(pmix_status_t status, std::string_view what, const char* cure = "") const {
        if (status == PMIX_SUCCESS) return;
        throw Failure{{Errc::system, fmt::format("{}: PMIx says {}", what, error_string_(status)), cure}};
    }

    Value get(Rank from, const char* key, pmix_data_type_t type) {
        pmix_proc_t owner = self_;
        owner.rank = from;
        pmix_value_t* found = nullptr;
        const pmix_status_t status = get_(&owner, key, nullptr, 0, &found);
        Value value{found};
        check(status == PMIX_SUCCESS && value->type != type ? PMIX_ERR_TYPE_MISMATCH : status,
              fmt::format("cannot read {} from the job", key), "run the same command on all ranks");
        return value;
    }

    void* library_ = load_library();
    decltype(PMIx_Init)* init_ = find<decltype(PMIx_Init)>("PMIx_Init");
    decltype(PMIx_Finalize)* finalize_ = find<decltype(PMIx_Finalize)>("PMIx_Finalize");
    decltype(PMIx_Put)* put_ = find<decltype(PMIx_Put)>("PMIx_Put");
    decltype(PMIx_Commit)* commit_ = find<decltype(PMIx_Commit)>("PMIx_Commit");
    decltype(PMIx_Fence)* fence_ = find<decltype(PMIx_Fence)>("PMIx_Fence");
    decltype(PMIx_Get)* get_ = find<decltype(PMIx_Get)>("PMIx_Get");
    decltype(PMIx_Error_string)* error_string_ = find<decltype(PMIx_Error_string)>("PMIx_Error_string");

    pmix_proc_t self_{};
    Rank size_ = 0;
    bool has_news_ = false;
};

}  // namespace

std::unique_ptr<Job> Job::join() {
    if (std::getenv("PMIX_RANK") == nullptr)
        throw Failure{{Errc::invalid_argument, "no PMIx launcher started this process", launchers}};
    return std::make_unique<PmixJob>();
}

}  // namespace railyard::cluster
