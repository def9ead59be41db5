#include "conformance/record.hpp"

#include <unistd.h>

namespace railyard::conformance {

void Record::fail(Rule broken, std::string_view why) {
    rule = broken;
    cause.set(why);
    ending = Ending::failed;
    ::_exit(0);
}

void Record::refuse(const Error& error) {
    code = error.code;
    cause.set(error.cause);
    cure.set(error.cure);
    place.set(error.place);
    ending = Ending::refused;
    ::_exit(0);
}

Error Record::refusal() const { return {code, cause.get(), cure.get(), place.get()}; }

std::vector<std::string> Record::last_lines() const {
    std::vector<std::string> last;
    for (std::size_t at = line_count - std::min(line_count, lines.size()); at < line_count; ++at) {
        last.push_back(lines[at % lines.size()].get());
    }
    return last;
}

}  // namespace railyard::conformance
