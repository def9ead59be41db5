#include "engine/drivers/loader.hpp"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace railyard::engine {
namespace {

namespace fs = std::filesystem;
using Folders = std::vector<std::string>;

constexpr const char* toy_folder = RAILYARD_BINARY_DIR "/tests/plugins/toy";
constexpr const char* toy_file = RAILYARD_BINARY_DIR "/tests/plugins/toy/railyard-toy.so";
constexpr const char* faulty_folder = RAILYARD_BINARY_DIR "/tests/plugins/faulty";

void expect_refusal(const std::vector<Plugin>& plugins, const std::string& file, const std::string& words) {
    const auto plugin =
        std::ranges::find_if(plugins, [&](const Plugin& any) { return any.path.ends_with(file); });
    ASSERT_NE(plugin, plugins.end()) << file;
    ASSERT_FALSE(plugin->driver) << file;
    const Error& error = plugin->driver.error();
    EXPECT_EQ(error.place, plugin->path);
    EXPECT_NE(error.cure, "");
    EXPECT_NE(error.to_string().find(words), std::string::npos) << error.to_string();
}

TEST(Loader, APluginInCGivesItsTable) {
    const Plugin plugin = load_plugin(toy_file);
    EXPECT_EQ(plugin.name, "toy");
    EXPECT_EQ(plugin.abi, RY_LND_ABI);
    EXPECT_STREQ(plugin.driver->table->net_types[0].name, "toy");
}

TEST(Loader, EachFaultyPluginIsRefusedWithItsCause) {
    const std::vector<Plugin> plugins = load_plugins(Folders{toy_folder, "/no/such/folder", faulty_folder});
    ASSERT_EQ(plugins.size(), 9U);
    EXPECT_TRUE(plugins.front().driver);
    expect_refusal(plugins, "no_symbol.so", "exports no symbol ry_lnd_entry");
    expect_refusal(plugins, "no_table.so", "gives no table");
    expect_refusal(plugins, "wrong_abi.so", "ABI version 99, and this Railyard needs version 1");
    expect_refusal(plugins, "short_table.so", "too short");
    expect_refusal(plugins, "no_fence.so", "no `fence`");
    expect_refusal(plugins, "taken_number.so", std::string{"clashes with one of "} + toy_file);
    expect_refusal(plugins, "lustre_number.so", "clashes with Lustre's 'o2ib'");
    expect_refusal(plugins, "needs_library.so", "libtoy_vendor.so: cannot open shared object file");
    expect_refusal(plugins, "needs_library.so", "install the package");
    EXPECT_EQ(plugins.back().name, "wrong_abi");
    EXPECT_EQ(plugins.back().abi, 99U);
}

TEST(Loader, FilesThatAreNoLibrariesDoNotKeepALaterPluginFromLoading) {
    std::string name = testing::TempDir() + "railyard-plugins-XXXXXX";
    ASSERT_NE(::mkdtemp(name.data()), nullptr);
    const fs::path folder = name;
    std::ofstream{folder / "text.so"} << std::string(200, 'x');
    std::ofstream{folder / "notes.txt"} << "not looked at";
    fs::copy_file(toy_file, folder / "cut.so");
    fs::resize_file(folder / "cut.so", 2000);
    fs::create_symlink("nowhere", folder / "dangling.so");
    ASSERT_EQ(::mkfifo((folder / "fifo.so").c_str(), 0600), 0);

    const std::vector<Plugin> plugins = load_plugins(Folders{folder, toy_folder});
    fs::remove_all(folder);
    ASSERT_EQ(plugins.size(), 5U);
    expect_refusal(plugins, "text.so", "invalid ELF header");
    expect_refusal(plugins, "cut.so", "truncated");
    expect_refusal(plugins, "dangling.so", "No such file");
    expect_refusal(plugins, "fifo.so", "not a file");
    EXPECT_TRUE(plugins.back().driver);
}

TEST(Loader, AFolderNamedTwiceIsReadOnce) {
    EXPECT_EQ(load_plugins(Folders{toy_folder, std::string{toy_folder} + "/../toy/"}).size(), 1U);
}

TEST(Loader, SearchesTheCallersFoldersThenTheVariableThenBesideTheProgram) {
    ::setenv("RAILYARD_PLUGIN_PATH", ":/b::/c d:", 1);
    EXPECT_EQ(plugin_folders(Folders{"/a"}),
              (Folders{"/a", "/b", "/c d", fs::canonical(RAILYARD_BINARY_DIR) / "lib/railyard"}));
    ::unsetenv("RAILYARD_PLUGIN_PATH");
}

}  // namespace
}  // namespace railyard::engine
