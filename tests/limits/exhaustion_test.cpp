// A node that runs out of descriptors or of memory.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "services/support/json.hpp"
#include "tests/limits/loopback.hpp"
#include "tests/support/allocations.hpp"

#ifdef __SANITIZE_ADDRESS__
/// UBSan opens a pipe for a moment to read a vptr, and calls the object invalid if it cannot. So a pipe may
/// pass the limit on descriptors.
extern "C" [[gnu::visibility("default")]] int pipe(int* ends) noexcept {
    if (::pipe2(ends, 0) == 0) return 0;
    rlimit few{};
    ::getrlimit(RLIMIT_NOFILE, &few);
    const rlimit all{few.rlim_max, few.rlim_max};
    ::setrlimit(RLIMIT_NOFILE, &all);
    const int result = ::pipe2(ends, 0);
    ::setrlimit(RLIMIT_NOFILE, &few);
    return result;
}
#endif

namespace railyard::test {
namespace {

using Exhaustion = OnLoopback;
using DescriptorExhaustion = OnLoopback;

/// Leaves the process that many free descriptors. No other thread may run meanwhile.
class FewDescriptors {
public:
    explicit FewDescriptors(rlim_t spare) {
        ::getrlimit(RLIMIT_NOFILE, &usual_);
        rlimit few{0, usual_.rlim_max};
        for (; spare > 0; ++few.rlim_cur)
            spare -= ::fcntl(static_cast<int>(few.rlim_cur), F_GETFD) < 0 ? 1U : 0U;
        ::setrlimit(RLIMIT_NOFILE, &few);
    }
    FewDescriptors(const FewDescriptors&) = delete;
    FewDescriptors& operator=(const FewDescriptors&) = delete;
    ~FewDescriptors() { ::setrlimit(RLIMIT_NOFILE, &usual_); }

private:
    rlimit usual_{};
};

/// Runs a trial in a process of its own, which may crash or leak. Gives what it returns.
bool in_child(const std::function<bool()>& trial) {
    std::fflush(nullptr);
    const pid_t child = ::fork();
    if (child == 0) {
        ::alarm(static_cast<unsigned>(long_enough / 1s));
        const bool result = [&]() noexcept { return trial(); }();
        std::fflush(nullptr);
        ::_exit(testing::Test::HasFailure() ? 2 : static_cast<int>(result));
    }
    int status = 0;
    ::waitpid(child, &status, 0);
    EXPECT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) < 2) << "status " << status;
    return WIFEXITED(status) && WEXITSTATUS(status) == 1;
}

TEST_F(DescriptorExhaustion, TooFewDescriptorsToStartIsAnErrorWithItsCure) {
    const Config config = Config::from_toml(on_loopback(7001)).value();
    const NodeOptions options{.driven_by = DrivenBy::caller, .plugin_folders = {RAILYARD_PLUGINS}};
    for (rlim_t spare = 0;; ++spare) {
        const Result<Node> node = [&] {
            const FewDescriptors few{spare};
            return Node::start(config, options);
        }();
        if (node) break;
        EXPECT_EQ(node.error().code, Errc::no_resources) << spare << ": " << node.error().to_string();
        EXPECT_NE(node.error().cure.find("ulimit -n"), std::string::npos) << spare;
        ASSERT_LT(spare, 20U);
    }
}

TEST_F(DescriptorExhaustion, WithNoDescriptorToDialWorkWaitsAndTheNodeSleeps) {
    const Host from{'a', on_loopback(7001), DrivenBy::caller};
    Endpoint initiator = from.node->open();
    const PeerId peer{Pair::name_of(from).nid, Pid{7002}};
    {
        const FewDescriptors none{0};
        initiator.put({.to = peer, .portal = portal, .timeout = long_enough}).value();
        initiator.put({.to = peer, .portal = portal, .timeout = 1s}).value();
        int turns = 0;
        for (; !initiator.poll(); ++turns) {
            std::this_thread::sleep_until(from.node->prepare_to_sleep());
            from.node->progress();
        }
        EXPECT_LT(turns, 2000);
    }
    EXPECT_NE(initiator.status_of(peer).value_or(PeerStatus{}).trouble.find("open files"), std::string::npos);

    const Host to{'b', on_loopback(7002)};
    Endpoint target = to.node->open();
    target.post({.portal = portal}).value();
    EXPECT_EQ(initiator.wait(long_enough).value_or(Event{.error = Errc::system}).error, Errc::none);
}

TEST_F(Exhaustion, AnyAllocationThatFailsAtTheStartIsAnError) {
    const Config config = Config::from_toml(on_loopback(7001)).value();
    const auto has_failed = [&](std::int64_t left) {
        NodeOptions options{.driven_by = DrivenBy::caller, .plugin_folders = {RAILYARD_PLUGINS}};
        const Result<Node> node = [&] {
            const FailingAllocation failing{left};
            return Node::start(config, std::move(options));
        }();
        EXPECT_TRUE(node || node.error().code == Errc::no_resources) << node.error().to_string();
        return left < 0;
    };
    std::int64_t nth = 0;
    while (in_child([&] { return has_failed(nth); })) ++nth;
    EXPECT_FALSE(HasFailure()) << "at allocation " << nth;
    EXPECT_GT(nth, 50);
}

TEST_F(Exhaustion, AnyAllocationThatFailsInRegisteringMemoryIsSurvived) {
    const auto has_failed = [](std::int64_t left) {
        const Host host{'a', on_loopback(7001), DrivenBy::caller};
        std::vector<std::byte> memory(8);
        const FailingAllocation failing{left};
        EXPECT_TRUE(host.node->register_memory(memory));
        return left < 0;
    };
    std::int64_t nth = 0;
    while (in_child([&] { return has_failed(nth); })) ++nth;
    EXPECT_FALSE(HasFailure()) << "at allocation " << nth;
    EXPECT_GT(nth, 0);
}

TEST_F(Exhaustion, AddingToACounterCountsOnceWhicheverAllocationFails) {
    const auto has_failed = [](std::int64_t left) {
        Node node = Node::start({}, {.driven_by = DrivenBy::caller}).value();
        const Counter counter = node.make_counter();
        Endpoint waiting = node.open();
        for (int alarm = 0; alarm < 100; ++alarm) waiting.alarm({counter, 1}, Duration::max()).value();
        node.progress();
        {
            const FailingAllocation failing{left};
            counter.add();
        }
        EXPECT_EQ(counter.successes(), 1U);
        return left < 0;
    };
    std::int64_t nth = 0;
    while (in_child([&] { return has_failed(nth); })) ++nth;
    EXPECT_FALSE(HasFailure()) << "at allocation " << nth;
    EXPECT_GT(nth, 0);
}

/// Runs `work` in a handler, which must not throw.
void in_a_handler(Node& node, const std::function<void()>& work) {
    bool has_run = false;
    Endpoint endpoint = node.open([&](const Event&) noexcept {
        work();
        has_run = true;
    });
    endpoint.alarm(0s).value();
    while (!has_run) node.progress();
}

TEST_F(Exhaustion, AHandlersSubmissionIsRefusedEvenWithNoMemoryToSayWhy) {
    EXPECT_TRUE(in_child([] {
        Node node = Node::start({}, {.driven_by = DrivenBy::caller}).value();
        Endpoint full = node.open({.max_pending = 0}), closed = node.open(), sound = node.open();
        closed.close();
        in_a_handler(node, [&] {
            const auto refusals = with_no_memory([&] {
                return std::array{full.alarm(0s), closed.alarm(0s), sound.put({}),
                                  sound.alarm(Trigger{}, 1s)};
            });
            for (const Result<Ticket>& each : refusals) EXPECT_EQ(each.error().code, Errc::no_resources);
        });
        sound.alarm(0s).value();
        return sound.wait().value_or(Event{.outcome = Outcome::unknown}).ok();
    }));
}

TEST_F(Exhaustion, ANodeThatHasRunOutOfMemoryInAHandlerSurvivesRunningOutAgain) {
    EXPECT_TRUE(in_child([] {
        const Host host{'a', on_loopback(7001), DrivenBy::caller};
        Endpoint endpoint = host.node->open();
        const Put put{.to = Pair::name_of(host), .portal = portal};
        in_a_handler(*host.node, [&] {
            {
                std::int64_t left = 0;
                const FailingAllocation failing{left};
                EXPECT_TRUE(endpoint.put(put));
            }
            EXPECT_FALSE(with_no_memory([&] { return endpoint.put(put); }));
        });
        EXPECT_THROW(with_no_memory([&] { return host.node->config(); }), std::bad_alloc);
        return endpoint.wait().value_or(Event{}).error == Errc::no_resources;
    }));
}

TEST_F(Exhaustion, StreamsAndTheirListenerAreDroppedWithNoMemory) {
    EXPECT_TRUE(in_child([] {
        const Host from{'a', on_loopback(7001)}, to{'b', on_loopback(7002)};
        std::optional listener{StreamListener::listen(*to.node).value()};
        std::optional dropped{Stream::connect(*from.node, Pair::name_of(to)).value()};
        Stream accepted = listener->accept().value();
        Stream unaccepted = Stream::connect(*from.node, Pair::name_of(to)).value();
        with_no_memory([&] {
            dropped.reset();
            listener.reset();
        });
        return !accepted.peek() && !unaccepted.peek();
    }));
}

TEST_F(Exhaustion, AnyAllocationThatFailsInReadingARequestIsThrown) {
    EXPECT_TRUE(in_child([] {
        for (std::int64_t allowed = 0;; ++allowed) {
            std::int64_t left = allowed;
            try {
                const FailingAllocation failing{left, Shortage::lasting};
                const bool is_read =
                    support::Json::parse(R"({"do": "command", "words": ["switch", {"to": 1}]})").has_value();
                // Each earlier round threw, and this one has swallowed no failure.
                return is_read && allowed > 0 && left >= 0;
            } catch (const std::bad_alloc&) {
                if (left >= 0) return false;
            }
        }
    }));
}

/// A node that its caller drives, with work of each kind. Nothing here allocates once it is made.
class Worker {
public:
    explicit Worker(int pid)
        : node{Node::start(Config::from_toml(on_loopback(pid)).value(),
                           {.driven_by = DrivenBy::caller, .plugin_folders = {RAILYARD_PLUGINS}})
                   .value()} {}

    void submit(const PeerId& peer) {
        const auto part = [&](Bytes at, Bytes size) { return region->part(at, size); };
        note(queue_.post({.portal = portal,
                          .memory = part(0_B, 2_MiB),
                          .access = Access::put_and_get | Access::atomic,
                          .placement = Placement::at_its_offset,
                          .uses = 5}));
        for (const Bytes size : {8_B, 9_KiB, 1100_KiB})
            note(queue_.put({.to = peer, .portal = portal, .data = part(2_MiB, size), .counter = counter_}));
        note(queue_.get({.from = peer, .portal = portal, .into = part(4_MiB, 9_KiB)}));
        note(queue_.atomic(
            {.to = peer, .portal = portal, .operand = AtomicValue::u64(1), .trigger = {counter_, 3}}));
        note(handled_.alarm(0s, from_a_handler), handled_tickets_);
    }

    /// Whether all its work has ended.
    bool turn() {
        node.progress();
        while (const auto event = queue_.poll()) count(*event, queued_tickets_);
        return std::ranges::none_of(queued_tickets_, &Record::is_open) &&
               std::ranges::none_of(handled_tickets_, &Record::is_open);
    }

    void expect_one_ending_each() const {
        for (const Records& records : {queued_tickets_, handled_tickets_}) {
            for (const Record& record : records) EXPECT_EQ(record.endings, record.was_issued ? 1 : 0);
        }
    }

    Node node;
    std::vector<std::byte> memory{(5_MiB).count()};
    std::optional<Region> region{node.register_memory(memory).value()};
    int refusals = 0;
    int failures = 0;

private:
    struct Record {
        [[nodiscard]] bool is_open() const { return was_issued && endings == 0; }

        bool was_issued = false;
        int endings = 0;
    };
    using Records = std::array<Record, 8>;
    static constexpr std::uint64_t from_a_handler = 1;

    void note(const Result<Ticket>& ticket) { note(ticket, queued_tickets_); }
    void note(const Result<Ticket>& ticket, Records& records) {
        if (ticket) records.at(static_cast<std::size_t>(*ticket)).was_issued = true;
        if (!ticket) ++refusals;
    }
    void count(const Event& event, Records& records) {
        if (!event.is_final()) return;
        ++records.at(static_cast<std::size_t>(event.ticket)).endings;
        if (!event.ok()) ++failures;
    }

    Records queued_tickets_{}, handled_tickets_{};
    Counter counter_ = node.make_counter();
    Endpoint queue_ = node.open();
    Endpoint handled_ = node.open([this](const Event& event) {
        count(event, handled_tickets_);
        if (event.user == from_a_handler && event.ok()) note(handled_.alarm(0s), handled_tickets_);
    });
};

/// Submitting, dialling, accepting, moving data and stopping. Says whether the allocation came up.
bool has_failed_at_work(std::int64_t left, bool calls_first) {
    Worker victim{7001}, other{7002};
    const auto name_of = [](const Worker& worker) {
        return PeerId{worker.node.address().nids.front(), worker.node.address().pid};
    };
    const PeerId victims_name = name_of(victim), others_name = name_of(other);
    const auto ailing = [&](const auto& work) {
        const FailingAllocation failing{left};
        return work();
    };
    for (Worker* worker : {&victim, &other}) worker->node.set_lazy(portal).value();
    other.submit(victims_name);
    while (!calls_first && left >= 0 && other.node.status().counters.messages_received == 0) {
        other.turn();
        ailing([&] { return victim.turn(); });
    }
    ailing([&] { victim.submit(others_name); });
    while (!ailing([&] { return victim.turn(); }) && victim.refusals == 0) other.turn();
    EXPECT_TRUE(left < 0 || victim.refusals + victim.failures == 0);
    ailing([&] {
        victim.region.reset();
        victim.node.stop();
    });
    victim.turn();
    victim.expect_one_ending_each();
    EXPECT_LE(victim.node.status().peers.size(), 1U);
    const Host successor{'c', on_loopback(7001), DrivenBy::caller};  // Its rails are gone.
    std::fflush(nullptr);
    ::_exit(testing::Test::HasFailure() ? 2 : static_cast<int>(left < 0));  // The other need not stop.
}

TEST_F(Exhaustion, AnyAllocationThatFailsAtWorkLeavesEachTicketOneEnding) {
    for (const bool calls_first : {true, false}) {
        std::int64_t nth = 0;
        while (in_child([&] { return has_failed_at_work(nth, calls_first); })) ++nth;
        ASSERT_FALSE(HasFailure()) << "at allocation " << nth;
        EXPECT_GT(nth, 50);
    }
}

// A sanitizer maps its heap at the start, so this limit means nothing to it.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
void use_up_the_address_space() {
    rlim_t pages = 0;
    std::ifstream{"/proc/self/statm"} >> pages;
    const rlim_t size = pages * static_cast<rlim_t>(::getpagesize());
    const rlimit limit{size, size};
    ::setrlimit(RLIMIT_AS, &limit);
    for (std::size_t piece = mib; piece > 0; piece -= piece > kib ? piece / 2 : 8) {
        for (void* volatile taken = &pages; taken != nullptr;) taken = std::malloc(piece);
    }
}

TEST_F(Exhaustion, ALoopWithNoAddressSpaceLeftEndsItsWorkAndSaysWhy) {
    EXPECT_TRUE(in_child([] {
        Host host{'a', on_loopback(7001)};
        Endpoint waiting = host.node->open();
        constexpr int count = 16384;
        for (int index = 0; index < count; ++index) waiting.post({.portal = portal}).value();
        std::optional<Endpoint> greedy;
        greedy = host.node->open([&](const Event& event) {
            if (!event.ok()) return;
            use_up_the_address_space();
            std::ignore = greedy->alarm(long_enough);
        });
        greedy->alarm(0s).value();
        int ended = 0;
        while (const auto event = waiting.wait()) ended += event->error == Errc::no_resources ? 1 : 0;
        EXPECT_EQ(ended, count);
        return host.has_logged("out of memory");
    }));
}
#endif

}  // namespace
}  // namespace railyard::test
