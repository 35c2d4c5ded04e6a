#include "supervisor/services/imports/code.h"

#include <fmt/format.h>
#include <sys/uio.h>

#include <climits>
#include <nlohmann/json.hpp>

#include "ipc/base/bytes.h"
#include "supervisor/services/files/system.h"
#include "supervisor/services/files/walk.h"
#include "supervisor/services/grants/file_ending.h"

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

enum class Mode : uint8_t { kMayBlock, kCachedOnly };

/** Thrown where a read in `kCachedOnly` mode cannot go on. */
struct WouldBlock : std::exception {};

constexpr size_t kMaxCachedBytes = 128 * kKiB;
/** The search for a package.json opens a path in each folder above a file. */
constexpr int kMaxCachedDepth = 48;
constexpr size_t kMaxPackageBytes = 4 * kMiB;
constexpr size_t kReadStep = 1 * kMiB;

bool isMissing(int error) { return error == ENOENT || error == ENOTDIR || error == EISDIR; }

/** The contents of a regular file, or an errno. */
std::expected<std::string, int> readFile(const std::string& path, size_t maxBytes, Mode mode,
                                         const std::stop_token& stop = {}) {
  const bool cached = mode == Mode::kCachedOnly;
  const auto failure = [&](int error) {
    if (cached && !isMissing(error)) throw WouldBlock();
    return std::unexpected(error);
  };
  const auto fd = files::openWithoutLinks(path, O_RDONLY, 0, cached ? RESOLVE_CACHED : 0U);
  struct stat status{};
  if (fd.get() < 0 || fstat(fd, &status) < 0) return failure(errno);
  if (!S_ISREG(status.st_mode)) return failure(S_ISDIR(status.st_mode) ? EISDIR : ESPIPE);
  if (std::cmp_greater(status.st_size, cached ? kMaxCachedBytes : maxBytes)) return failure(EFBIG);

  const size_t size = status.st_size;
  std::string contents;
  contents.reserve(size);
  for (size_t done = 0; done < size;) {
    if (stop.stop_requested()) return failure(ECANCELED);
    contents.resize(std::min(done + kReadStep, size));
    const iovec rest{.iov_base = contents.data() + done, .iov_len = contents.size() - done};
    const ssize_t count = preadv2(fd, &rest, 1, static_cast<off_t>(done), cached ? RWF_NOWAIT : 0);
    if (count < 0) return failure(errno);
    done += count;
    contents.resize(done);
    if (count == 0) break;
  }
  return contents;
}

/** A complaint quotes nothing of the file, which is not for scripts to see. */
PackageFormat parsePackageFormat(const std::string& path, std::string_view text) try {
  using Event = nlohmann::json::parse_event_t;
  // For each value that it drops, the parser goes through all that it has kept beside it.
  const auto typeOnly = [](int depth, Event event, const nlohmann::json& value) {
    if (event == Event::key) return depth == 1 && value == "type";
    return event != Event::array_start && (depth == 0 || event == Event::value);
  };
  const auto package = nlohmann::json::parse(text, typeOnly);
  const auto type = package.find("type");
  if (type != package.end() && *type == "module") return Format::MODULE;
  return type != package.end() && *type == "commonjs" ? Format::COMMONJS : Format::DETECT;
} catch (const nlohmann::json::parse_error& error) {
  // The resolver judges an installed package, and takes other encodings too.
  if (path.contains("/node_modules/")) return Format::DETECT;
  return std::unexpected(fmt::format("{} is not valid JSON in UTF-8, at line {}", path,
                                     1 + std::ranges::count(text.substr(0, error.byte - 1), '\n')));
} catch (const nlohmann::json::out_of_range&) {
  return Format::DETECT;
}

/** `read` gives the contents of a package.json, if there is one. */
PackageFormat findPackageFormat(std::string_view file, const auto& read) {
  for (std::string_view folder = file; folder.contains('/');) {
    folder = folder.substr(0, folder.rfind('/'));
    if (folder.ends_with("/node_modules")) break;
    const std::string path = std::string(folder) + "/package.json";
    if (const auto text = read(path)) return parsePackageFormat(path, *text);
  }
  return Format::DETECT;
}

auto packageReader(Mode mode) {
  return [mode](const std::string& path) { return readFile(path, kMaxPackageBytes, mode); };
}

PackageFormat formatOf(const fs::path& file, PackageFormats& formats, const auto& read) {
  static constexpr std::array<std::string_view, 7> kNotByPackage{".mjs",  ".cjs",  ".mts", ".cts",
                                                                 ".json", ".wasm", ".map"};
  if (std::ranges::contains(kNotByPackage, endingOf(file))) return Format::DETECT;
  const std::string folder = file.parent_path();
  if (const auto found = formats.find(folder); found != formats.end()) return found->second;
  return formats.emplace(folder, findPackageFormat(file.native(), read)).first->second;
}

/** As far as the kernel's caches know. */
bool mayHaveLink(const std::string& path) {
  return files::openWithoutLinks(path, O_PATH, 0, RESOLVE_CACHED) == nullptr && !isMissing(errno);
}

/** Why a path leads to no place that may be imported. It depends on no file outside the grants. */
using Refusal = std::pair<Fault, std::string>;

Refusal tooLong() {
  return {Fault::UNREADABLE, fmt::format("ENAMETOOLONG: a path may have {} bytes, and lead through {} names",
                                         PATH_MAX - 1, files::kMaxSteps)};
}

/** The path with its links resolved, if it may be imported. */
std::expected<std::string, Refusal> locate(const Permissions& permissions, const std::string& asked) {
  std::string firstLink;
  bool areAllVisible = true;
  const auto onLink = [&](const std::string& link) {
    if (firstLink.empty()) firstLink = link;
    areAllVisible = areAllVisible && permissions.reachesCodeIn(link);
  };
  std::string refusal = kOutsideImports;
  const std::string refusalByName = permissions.refusalOfImport(asked);
  try {
    std::string real = files::Walker{.onLink = onLink}.walk("/", asked);
    refusal = permissions.refusalOfImport(
        real, permissions.imports.isInPackages(asked) ? Route::kPackageLink : Route::kDirect);
    if (refusal.empty()) return real;
  } catch (const files::Error& error) {
    if (areAllVisible && refusalByName.empty()) {
      if (error.failure.code == ENAMETOOLONG) return std::unexpected(tooLong());
      return std::unexpected(Refusal(Fault::UNREADABLE, "ELOOP: it leads through more than 40 links"));
    }
  }
  if (!refusalByName.empty()) return std::unexpected(Refusal(Fault::NOT_ALLOWED, refusalByName));
  // packages.ts knows a link by the last words.
  if (refusal == kOutsideImports) {
    refusal = fmt::format("the link {} leads outside what may be imported; --imports grants its target", firstLink);
  }
  return std::unexpected(Refusal(Fault::NOT_ALLOWED, refusal));
}

Code read(const Permissions& permissions, const std::string& name, PackageFormats& formats, Mode mode,
          const std::stop_token& stop) {
  const auto failure = [&](Fault kind, std::string_view why) {
    return std::unexpected(CodeFailure{.kind = kind, .message = fmt::format("Cannot load {}: {}", name, why)});
  };
  if (!name.starts_with('/') || name.contains('\0')) return failure(Fault::NOT_FOUND, "it is not a path");
  if (name.size() >= PATH_MAX) return std::apply(failure, tooLong());

  std::string path = normalPath("/", name);
  const auto depth = std::ranges::count(path, '/');
  if (depth > files::kMaxSteps) return std::apply(failure, tooLong());
  if (mode == Mode::kMayBlock) {
    auto real = locate(permissions, path);
    if (!real) return std::apply(failure, real.error());
    path = std::move(*real);
  } else if (depth > kMaxCachedDepth) {
    throw WouldBlock();
  } else if (const std::string refusal = permissions.refusalOfImport(path); !refusal.empty()) {
    // A link may yet lead to a place that is allowed.
    if (!permissions.reachesCodeIn(fs::path(path).parent_path()) || mayHaveLink(path)) throw WouldBlock();
    return failure(Fault::NOT_ALLOWED, refusal);
  }

  // With the slash, the kernel insists on a folder.
  auto source = readFile(name.ends_with('/') ? path + '/' : path, kMaxCodeBytes, mode, stop);
  if (source) {
    const PackageFormat format = formatOf(path, formats, packageReader(mode));
    if (!format) return failure(Fault::UNREADABLE, format.error());
    return CodeFile{.path = path, .source = std::move(*source), .packageFormat = *format};
  }
  switch (source.error()) {
    case ELOOP:  // A link has just taken its place.
      return failure(Fault::NOT_ALLOWED, kOutsideImports);
    case EFBIG:
      return failure(Fault::UNREADABLE, "it is larger than 256M");
    case ESPIPE:
      return failure(Fault::UNREADABLE, "it is not a regular file");
    default:
      return failure(isMissing(source.error()) ? Fault::NOT_FOUND : Fault::UNREADABLE,
                     std::generic_category().message(source.error()));
  }
}

}  // namespace

Code readCode(const Permissions& permissions, const std::string& path, PackageFormats& formats,
              const std::stop_token& stop) {
  return read(permissions, path, formats, Mode::kMayBlock, stop);
}

std::optional<Code> readCachedCode(const Permissions& permissions, const std::string& path, PackageFormats& formats) {
  try {
    return read(permissions, path, formats, Mode::kCachedOnly, {});
  } catch (const WouldBlock&) {
    return std::nullopt;
  }
}

Code readCodeInMemory(const files::MemoryFolder& folder, const std::string& path) {
  const auto failure = [&](Fault kind, std::string_view why) {
    return std::unexpected(CodeFailure{.kind = kind, .message = fmt::format("Cannot load {}: {}", path, why)});
  };
  auto source = folder.read(path, kMaxCodeBytes);
  if (!source) {
    const int error = source.error().code;
    return failure(isMissing(error) ? Fault::NOT_FOUND : Fault::UNREADABLE, std::generic_category().message(error));
  }
  const std::string normal = normalPath("/", path);
  PackageFormats formats;
  const PackageFormat format =
      formatOf(normal, formats, [&](const std::string& it) { return folder.read(it, kMaxCachedBytes); });
  if (!format) return failure(Fault::UNREADABLE, format.error());
  return CodeFile{.path = normal, .source = std::move(*source), .packageFormat = *format};
}

Format packageFormatOf(const fs::path& file) {
  return findPackageFormat(file.native(), packageReader(Mode::kMayBlock)).value_or(Format::DETECT);
}

}  // namespace bulkhead
