#include "plugins/socket/tls/names.hpp"

#include <fmt/core.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <memory>

namespace railyard::socklnd::tls {
namespace {

constexpr std::string_view nid_scheme = "lnet:";
constexpr std::size_t longest_names_shown = 200;

}  // namespace

Names::Names(const X509& certificate) {
    const std::unique_ptr<GENERAL_NAMES, void (*)(GENERAL_NAMES*)> names{
        static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(&certificate, NID_subject_alt_name, nullptr, nullptr)),
        GENERAL_NAMES_free};
    for (int index = 0; index < sk_GENERAL_NAME_num(names.get()); ++index) {
        int type = 0;
        const void* value = GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(names.get(), index), &type);
        if (type != GEN_URI) continue;
        const auto* string = static_cast<const ASN1_STRING*>(value);
        add({reinterpret_cast<const char*>(ASN1_STRING_get0_data(string)),
             static_cast<std::size_t>(ASN1_STRING_length(string))});
    }
}

bool Names::add(std::string_view uri) {
    const bool is_printable = std::ranges::all_of(uri, [](char each) { return each > ' ' && each <= '~'; });
    if (!is_printable || !uri.starts_with(nid_scheme)) return false;
    auto range = wire::NidRange::parse(uri.substr(nid_scheme.size()));
    if (!range || range->names_nets()) return false;
    ranges_.push_back(*std::move(range));
    return true;
}

bool Names::cover(const Nid& nid) const {
    return std::ranges::any_of(ranges_, [&](const wire::NidRange& range) { return range.contains(nid); });
}

std::string Names::to_string() const {
    std::string text;
    for (const wire::NidRange& range : ranges_) text += (text.empty() ? "" : " ") + range.text();
    if (text.size() > longest_names_shown) text.replace(longest_names_shown, text.size(), "...");
    return text.empty() ? "no NID" : text;
}

Error Names::mismatch(const std::string& certificate, const Nid& nid) const {
    return {Errc::bad_config,
            fmt::format("{} is for {}, not for {}", certificate, to_string(), nid.to_string()),
            fmt::format("issue one whose subjectAltName has URI:{}{}", nid_scheme, nid.to_string())};
}

}  // namespace railyard::socklnd::tls
