#pragma once

#include "clients/cpp/core/core.h"
#include "ipc/vocabulary.enums.h"

// Checks what the user asks for. All of these throw std::invalid_argument.
namespace bulkhead::core {

using ipc::Limit;

/** Near enough to V8's longest string, and well within what a frame can say. */
constexpr size_t kLongestText = 512 * kMiB;

/** Limits with nothing left out. As caps, none limits anything until it is set. */
class Bounds {
 public:
  Bounds() { values_.fill(kUnlimited); }

  double operator[](Limit limit) const { return values_[std::to_underlying(limit)]; }
  double& operator[](Limit limit) { return values_[std::to_underlying(limit)]; }

  /** A frame has 32 bits to say this in. */
  uint32_t maxValueBytes() const { return static_cast<uint32_t>(std::min<double>((*this)[Limit::kValue], UINT32_MAX)); }

  /** A log line of this length is past the limit, unless that is off. */
  uint32_t longestLog() const { return static_cast<uint32_t>(std::min<double>((*this)[Limit::kOutput], kLongestText)); }

 private:
  ipc::LimitValues values_;
};

/** What the supervisor is told of a sandbox, template or program. */
struct Spec {
  Bounds bounds;
  Permissions permissions;
  /** Absolute. */
  std::string cwd;
  /** NAME=VALUE */
  std::vector<std::string> env;
  std::string name;
  /** These two are a program's. */
  std::string filename;
  std::vector<std::string> args;
  bool isNode;
  bool isLive;
  bool hasFiles;
  bool hasModules;
  bool hasFetch;
  /** Its `from` is absolute, or empty for none. */
  Packages packages{};
};

Spec specOf(const SandboxOptions& options, const Bounds& caps, std::string filename = {},
            std::vector<std::string> args = {});

/** As ipc/embedding/file_list.h has it. */
std::string fileListOf(const SandboxOptions& options);
void checkFileName(const std::string& name);

Bounds boundsOfCall(const Limits& limits, const Bounds& sandbox, const Bounds& caps);

/** A number as a message should have it: 100, 0.5. */
std::string numberText(double number);

}  // namespace bulkhead::core
