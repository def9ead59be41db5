// Runs the real command as a user would.
#pragma once

#include <gtest/gtest.h>
#include <sys/types.h>

#include <string>

#include "platform/descriptor.hpp"
#include "railyard/units.hpp"

namespace railyard::test {

/// Gives each test a private network, an empty folder in memory, and `railyard` on its PATH.
class CommandTest : public testing::Test {
protected:
    void SetUp() override;
};

struct Ending {
    int status = 0;  ///< The exit status, or 128 plus the signal.
    std::string out;
    std::string err;
    Bytes peak_memory;
};

/// Expects that exit status, and those words on standard error.
[[nodiscard]] testing::AssertionResult ended(const Ending& ending, int status, const std::string& words = "");

/// A simple command of sh, with pipes for what it does not redirect. A wait that takes a minute throws.
class Process {
public:
    explicit Process(const std::string& command);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process();

    void write(const std::string& text) const;
    void close_input() { in_.reset(); }
    void close_output() { out_.reset(); }
    /// These give all that has come so far.
    std::string await_output(const std::string& text);
    std::string await_error(const std::string& text);
    /// Until its output's pipe is full.
    void await_blocked_output() const;
    [[nodiscard]] bool ends_within(Duration time) const;

    void signal(int number) const;
    /// Reads all its output, and waits for its end.
    Ending finish();
    /// The same, but leaves standard output unread.
    Ending finish_unread();

private:
    /// Waits for more on either pipe. False once both have ended.
    bool read_more();

    std::string command_;
    pid_t pid_ = -1;
    platform::Descriptor in_, out_, err_;
    Ending ending_;
};

[[nodiscard]] inline Ending run(const std::string& command) {
    Process process{command};
    process.close_input();
    return process.finish();
}

[[nodiscard]] std::string contents(const std::string& path);
void write_file(const std::string& path, const std::string& text);

}  // namespace railyard::test
