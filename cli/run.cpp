#include <fmt/core.h>

#include "cli/commands.hpp"
#include "services/lst/lst.hpp"

namespace railyard::cli {

Report run_node(Context& context) {
    Node& node = context.node();
    std::optional<selftest::Server> server;
    std::optional<lst::TestNode> test_node;
    if (context.arguments().serve_selftest) {
        server = selftest::Server::start(node).value();
        test_node = lst::TestNode::start(node).value();
    }

    const Address address = node.address();
    Report ready{fmt::format("ready {}\n", address.to_string(node.net_types())),
                 address_json(address, node.net_types())};
    ready.json.insert(ready.json.begin(), {"ready", true});
    print(ready, context.arguments().json).value();

    context.signals().wait();
    return {};
}

}  // namespace railyard::cli
