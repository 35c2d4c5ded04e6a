#include "supervisor/imports/code.h"

#include <fmt/format.h>
#include <sys/uio.h>

#include <nlohmann/json.hpp>

#include "ipc/bytes.h"
#include "supervisor/files/system.h"
#include "supervisor/imports/ending.h"

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

enum class Mode : uint8_t { kMayBlock, kCachedOnly };

/** Thrown where a read in `kCachedOnly` mode cannot go on. */
struct WouldBlock : std::exception {};

constexpr size_t kMaxCachedBytes = 128 * kKiB;
constexpr size_t kMaxPackageBytes = 4 * kMiB;

bool isMissing(int error) { return error == ENOENT || error == ENOTDIR || error == EISDIR; }

/** The contents of a regular file, or an errno. */
std::expected<std::string, int> readFile(const fs::path& path, size_t maxBytes, Mode mode) {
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

  std::string contents(status.st_size, '\0');
  for (size_t done = 0; done < contents.size();) {
    const iovec rest{.iov_base = contents.data() + done, .iov_len = contents.size() - done};
    const ssize_t count = preadv2(fd, &rest, 1, static_cast<off_t>(done), cached ? RWF_NOWAIT : 0);
    if (count < 0) return failure(errno);
    done += count;
    if (count == 0) contents.resize(done);
  }
  return contents;
}

/** A complaint quotes nothing of the file, which is not for scripts to see. */
PackageFormat parsePackageFormat(const fs::path& path, std::string_view text) try {
  const auto topLevelOnly = [](int depth, auto /*event*/, auto& /*value*/) { return depth <= 1; };
  const auto package = nlohmann::json::parse(text, topLevelOnly);
  const auto type = package.find("type");
  if (type != package.end() && *type == "module") return Format::kModule;
  return type != package.end() && *type == "commonjs" ? Format::kCommonJs : Format::kDetect;
} catch (const nlohmann::json::parse_error& error) {
  // The resolver judges an installed package, and takes other encodings too.
  if (path.native().contains("/node_modules/")) return Format::kDetect;
  return std::unexpected(fmt::format("{} is not valid JSON in UTF-8, at line {}", path.native(),
                                     1 + std::ranges::count(text.substr(0, error.byte - 1), '\n')));
} catch (const nlohmann::json::out_of_range&) {
  return Format::kDetect;
}

PackageFormat findPackageFormat(const fs::path& file, Mode mode) {
  for (fs::path folder = file; folder.has_relative_path();) {
    folder = folder.parent_path();
    if (folder.filename() == "node_modules") break;
    const fs::path path = folder / "package.json";
    if (const auto text = readFile(path, kMaxPackageBytes, mode)) return parsePackageFormat(path, *text);
  }
  return Format::kDetect;
}

PackageFormat formatOf(const fs::path& file, PackageFormats& formats, Mode mode) {
  static constexpr std::array<std::string_view, 7> kNotByPackage{".mjs",  ".cjs",  ".mts", ".cts",
                                                                 ".json", ".wasm", ".map"};
  if (std::ranges::contains(kNotByPackage, endingOf(file))) return Format::kDetect;
  const std::string folder = file.parent_path();
  if (const auto found = formats.find(folder); found != formats.end()) return found->second;
  return formats.emplace(folder, findPackageFormat(file, mode)).first->second;
}

Code read(const Permissions& permissions, const std::string& name, PackageFormats& formats, Mode mode) {
  const auto failure = [&](CodeFailure::Kind kind, std::string_view why) {
    return std::unexpected(CodeFailure{.kind = kind, .message = fmt::format("Cannot load {}: {}", name, why)});
  };
  if (!name.starts_with('/') || name.contains('\0')) return failure(CodeFailure::kNotFound, "it is not a path");

  fs::path path = fs::path(name).lexically_normal();
  if (mode == Mode::kMayBlock) {
    std::error_code error;
    if (auto real = fs::weakly_canonical(path, error); !error) path = std::move(real);
  }
  if (const std::string refusal = permissions.refusalOfImport(path); !refusal.empty()) {
    // A link may yet lead to a place that is allowed.
    if (mode == Mode::kCachedOnly) throw WouldBlock();
    return failure(CodeFailure::kNotAllowed, refusal);
  }

  auto source = readFile(path, kMaxCodeBytes, mode);
  if (source) {
    const PackageFormat format = formatOf(path, formats, mode);
    if (!format) return failure(CodeFailure::kUnreadable, format.error());
    return CodeFile{.path = path, .source = std::move(*source), .packageFormat = *format};
  }
  switch (source.error()) {
    case ELOOP:  // Answered like a link whose target exists.
      return failure(CodeFailure::kNotAllowed, kOutsideImports);
    case EFBIG:
      return failure(CodeFailure::kUnreadable, "it is larger than 256M");
    case ESPIPE:
      return failure(CodeFailure::kUnreadable, "it is not a regular file");
    default:
      return failure(isMissing(source.error()) ? CodeFailure::kNotFound : CodeFailure::kUnreadable,
                     std::generic_category().message(source.error()));
  }
}

}  // namespace

Code readCode(const Permissions& permissions, const std::string& path, PackageFormats& formats) {
  return read(permissions, path, formats, Mode::kMayBlock);
}

std::optional<Code> readCachedCode(const Permissions& permissions, const std::string& path, PackageFormats& formats) {
  try {
    return read(permissions, path, formats, Mode::kCachedOnly);
  } catch (const WouldBlock&) {
    return std::nullopt;
  }
}

Format packageFormatOf(const fs::path& file) {
  return findPackageFormat(file, Mode::kMayBlock).value_or(Format::kDetect);
}

}  // namespace bulkhead
