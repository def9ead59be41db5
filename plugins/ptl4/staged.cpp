#include "plugins/ptl4/staged.hpp"

#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>

#include "platform/signal.hpp"
#include "platform/thread.hpp"
#include "plugins/ptl4/library.hpp"
#include "plugins/ptl4/provider.hpp"
#include "railyard/units.hpp"
#include "wire/buffer.hpp"

namespace railyard::ptl4 {
namespace {

/// The standard has no way to end one thread's wait, so this is how long a stop takes.
constexpr ptl_time_t wait_ms = 10;
constexpr ptl_time_t stillness_ms = 50;
constexpr Duration settling_time = 500ms;
constexpr Duration longest_stop = 2s;
/// Beyond this they stay with the library, whose flow control then holds the peers back.
constexpr std::size_t most_waiting_events = 4096;

/// What the threads share with the loop. They keep it alive, since one of them may never return.
class Crew {
public:
    Crew(std::unique_ptr<Library> library, unsigned submitters)
        : library_{std::move(library)}, calls_(submitters + 1) {}

    // ---- For the loop ----

    [[nodiscard]] Library& library() { return *library_; }
    [[nodiscard]] int descriptor() const { return news_.descriptor(); }

    /// A peer's calls go to one thread, which keeps those on a transfer in order. The receive buffers are
    /// everybody's, and have a thread that no peer can block.
    void submit(const Call& call) {
        const bool is_common = call.kind == Call::Kind::post_buffer || call.kind == Call::Kind::enable;
        {
            const std::lock_guard lock{mutex_};
            calls_[is_common ? 0 : 1 + (call.peer.nid + call.peer.pid) % (calls_.size() - 1)].push_back(call);
        }
        change_.notify_all();
    }

    /// `into` must be empty.
    void take_events(std::vector<Event>& into) {
        news_.clear();
        const std::lock_guard lock{mutex_};
        into.swap(events_);
        if (into.size() >= most_waiting_events) change_.notify_all();
    }

    /// False if the threads have not ended in time.
    bool stop(Duration patience) {
        std::unique_lock lock{mutex_};
        is_stopping_ = true;
        change_.notify_all();
        return change_.wait_for(lock, patience, [&] { return has_stopped_; });
    }

    // ---- For the threads ----

    void run() {
        std::vector<std::thread> submitters;
        try {
            for (std::vector<Call>& calls : calls_)
                submitters.emplace_back(&Crew::make_calls, this, std::ref(calls));
        } catch (const std::system_error&) {
            report({.kind = Event::Kind::broken});
        }
        while (await_room()) {
            if (const auto event = library_->await_event(wait_ms)) report(*event);
        }
        for (std::thread& submitter : submitters) submitter.join();
        close();
        const std::lock_guard lock{mutex_};
        has_stopped_ = true;
        change_.notify_all();
    }

private:
    void make_calls(std::vector<Call>& waiting) {
        for (std::vector<Call> calls;; calls.clear()) {
            {
                std::unique_lock lock{mutex_};
                change_.wait(lock, [&] { return is_stopping_ || !waiting.empty(); });
                if (waiting.empty()) return;
                calls.swap(waiting);
            }
            for (const Call& call : calls) {
                if (const auto event = library_->perform(call)) report(*event);
            }
        }
    }

    bool await_room() {
        std::unique_lock lock{mutex_};
        change_.wait(lock, [&] { return is_stopping_ || events_.size() < most_waiting_events; });
        return !is_stopping_;
    }

    void report(const Event& event) {
        const std::lock_guard lock{mutex_};
        events_.push_back(event);
        if (events_.size() == 1) news_.raise();
    }

    /// Another library may wait in PtlNIFini, busily and for ever, for any exchange that is not over at both
    /// ends, and may move data only inside our calls. So it runs on until all is still. With operations left
    /// even then, the interface stays open, with its memory, until the process ends.
    void close() {
        const auto now = std::chrono::steady_clock::now;
        for (const TimePoint end = now() + settling_time; !is_software_provider() && now() < end;) {
            if (!library_->await_event(stillness_ms) && library_->is_quiet()) break;
        }
        if (!is_software_provider() && !library_->is_quiet()) std::ignore = library_.release();
        library_.reset();
    }

    std::unique_ptr<Library> library_;
    platform::Signal news_ = platform::Signal::create().value();
    std::mutex mutex_;
    std::condition_variable change_;
    std::vector<std::vector<Call>> calls_;  ///< For each submitting thread.
    std::vector<Event> events_;
    bool is_stopping_ = false;
    bool has_stopped_ = false;
};

class Staged final : public Adapter {
public:
    Staged(std::unique_ptr<Library> library, unsigned threads)
        : crew_{std::make_shared<Crew>(std::move(library), threads)},
          thread_{platform::start_thread<std::thread>(&Crew::run, crew_)} {}
    Staged(const Staged&) = delete;
    Staged& operator=(const Staged&) = delete;
    ~Staged() override { crew_->stop(patience_) ? thread_.join() : thread_.detach(); }

    Library& library() override { return crew_->library(); }
    void start(const Call& call) override { crew_->submit(call); }

    [[nodiscard]] int descriptor() const override { return crew_->descriptor(); }
    void progress() override {
        events_.clear();
        taken_ = 0;
        crew_->take_events(events_);
    }
    [[nodiscard]] bool has_events() const override { return taken_ < events_.size(); }
    std::optional<Event> next_event() override {
        return has_events() ? std::optional{events_[taken_++]} : std::nullopt;
    }

    void lend(SlotKey transfer, const ry_buffer& buffer, bool is_source) override {
        Library::Bulk& bulk = library().bulk(transfer);
        if (bulk.staging.size() < buffer.length) bulk.staging = std::vector<std::uint8_t>(buffer.length);
        if (is_source) wire::gather(buffer, bulk.staging.data());
        bulk.pieces.assign(1, {bulk.staging.data(), buffer.length});
    }
    void collect(SlotKey transfer, const ry_buffer& sink) override {
        wire::scatter(sink, library().bulk(transfer).staging.data());
    }
    void reclaim(SlotKey /*transfer*/) override {}

    void hurry() override { patience_ = {}; }
    bool abort(PortalsId /*peer*/) override { return false; }
    bool query(PortalsId /*peer*/, ry_link_facts& /*facts*/) override { return false; }

private:
    std::shared_ptr<Crew> crew_;
    std::thread thread_;
    std::vector<Event> events_;
    std::size_t taken_ = 0;
    Duration patience_ = longest_stop;
};

}  // namespace

std::unique_ptr<Adapter> make_staged(std::unique_ptr<Library> library, unsigned threads) {
    return std::make_unique<Staged>(std::move(library), threads);
}

}  // namespace railyard::ptl4
