#include "supervisor/services/net/roots.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <expected>
#include <filesystem>
#include <fstream>
#include <ranges>
#include <set>
#include <vector>

// Embedded by the build, from libnode.
extern "C" const char bulkheadRootCertificates[];
extern "C" const int bulkheadRootCertificatesBytes;

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

/** Each in PEM. A system's folder repeats what its file has. */
using Certificates = std::set<std::string>;
/** Fails with why nothing was added. */
using Added = std::expected<void, std::string>;

/** Debian and Arch, Fedora, openSUSE, Alpine. */
constexpr std::array kSystemFiles{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                  "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};

/** Takes nothing else from the file, which may also hold a private key that no context should get. */
Added addFile(Certificates& certificates, const fs::path& path) {
  std::ifstream file(path);
  if (!file) return std::unexpected("cannot be read: " + std::generic_category().message(errno));
  Added added = std::unexpected("holds no certificate in PEM");
  std::string block;
  for (std::string line; std::getline(file, line);) {
    const bool isBoundary = line.contains("CERTIFICATE-----");
    if (const size_t start = line.find("-----BEGIN "); start != std::string::npos) {
      block = isBoundary ? line.substr(start) + '\n' : "";
    } else if (!block.empty()) {
      block += line + '\n';
      if (!isBoundary) continue;
      certificates.insert(std::exchange(block, ""));
      added = {};
    }
  }
  return added;
}

/** As in OpenSSL, only the files count that are named by their hash. */
Added addFolder(Certificates& certificates, const fs::path& path) {
  std::error_code error;
  Added added = std::unexpected("holds no certificate under a name that `openssl rehash` gives");
  for (fs::directory_iterator entry(path, error); entry != fs::directory_iterator(); entry.increment(error)) {
    const bool isHashed = fnmatch("????????.[0-9]*", entry->path().filename().c_str(), 0) == 0;
    if (isHashed && addFile(certificates, entry->path())) added = {};
  }
  if (error) return std::unexpected("cannot be read: " + error.message());
  return added;
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

ipc::Roots readTrustedRoots() {
  Certificates certificates;
  std::vector<std::string> problems;
  const auto take = [&](const char* name, std::string_view path, auto add) {
    const Added added = path.empty() ? Added() : add(certificates, path);
    if (!added) problems.push_back(fmt::format("{} names {}, which {}", name, path, added.error()));
  };

  take("SSL_CERT_FILE", variable("SSL_CERT_FILE"), addFile);
  if (!problems.empty()) return {.pem = "", .problems = problems.front()};
  if (certificates.empty() &&
      std::ranges::none_of(kSystemFiles, [&](const char* path) { return addFile(certificates, path).has_value(); })) {
    certificates.emplace(bulkheadRootCertificates, bulkheadRootCertificatesBytes);
    problems.emplace_back(
        "this system has no file of root certificates, so Bulkhead used its own; SSL_CERT_FILE names one");
  }
  for (const auto folder : std::views::split(variable("SSL_CERT_DIR"), ':')) {
    take("SSL_CERT_DIR", std::string_view(folder), addFolder);
  }
  take("NODE_EXTRA_CA_CERTS", variable("NODE_EXTRA_CA_CERTS"), addFile);
  return {.pem = fmt::to_string(fmt::join(certificates, "")), .problems = fmt::to_string(fmt::join(problems, "; "))};
}

}  // namespace bulkhead
