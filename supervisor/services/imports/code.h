#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <stop_token>
#include <unordered_map>

#include "ipc/context/supervisor.capnp.h"
#include "supervisor/services/files/memory_folder.h"
#include "supervisor/services/grants/permissions.h"

namespace bulkhead {

using wire::Format;
using Fault = wire::Code::Fault;

struct CodeFile {
  std::string path;
  std::string source;
  Format packageFormat = Format::DETECT;
};

struct CodeFailure {
  Fault kind;
  std::string message;
};

using Code = std::expected<CodeFile, CodeFailure>;

/** What a package.json's `type` says, or what is wrong with the file. */
using PackageFormat = std::expected<Format, std::string>;

/** By folder, so that a batch of files reads each package.json once. */
using PackageFormats = std::unordered_map<std::string, PackageFormat>;

constexpr size_t kMaxCodeBytes = size_t{256} << 20;

/** Reads a file if the permissions allow it. A refusal does not tell whether the file exists. */
Code readCode(const Permissions& permissions, const std::string& path, PackageFormats& formats,
              const std::stop_token& stop = {});

/** The same if the kernel's caches have the answer, so that it cannot wait for a disk. */
std::optional<Code> readCachedCode(const Permissions& permissions, const std::string& path, PackageFormats& formats);

Code readCodeInMemory(const files::MemoryFolder& folder, const std::string& path);

/** The `type` in the package.json nearest to `file`, if it is valid. That file itself is not for scripts to see. */
Format packageFormatOf(const std::filesystem::path& file);

}  // namespace bulkhead
