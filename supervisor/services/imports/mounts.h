#pragma once

#include "supervisor/services/files/memory_folder.h"
#include "supervisor/services/imports/packages.h"

namespace bulkhead {

/** What a host has put into a tab's view of the file system. It hides what is really there, and needs no grant. */
struct Mounts {
  std::shared_ptr<files::MemoryFolder> folder{};
  std::shared_ptr<const Packages> packages{};

  // For absolute paths.
  bool isInFolder(const std::string& path) const { return folder && files::MemoryFolder::covers(path); }
  bool isInPackages(const std::string& path) const { return packages && Packages::covers(path); }
};

}  // namespace bulkhead
