// The paths that a context asks for as code, against a folder with secrets and links in and around it.
#include <unistd.h>

#include <fstream>

#include "ipc/base/system.h"
#include "supervisor/services/imports/code.h"
#include "tests/fuzz/fuzz.h"

namespace bulkhead::testing {
namespace {

namespace fs = std::filesystem;

struct Tree {
  Tree() {
    std::string name = fs::temp_directory_path() / "bulkhead-fuzz-XXXXXX";
    checked(mkdtemp(name.data()) == nullptr ? -1 : 0, "mkdtemp");
    root = fs::canonical(name);
    for (const char* path : {"app/main.js", "app/lib/a.js", "node_modules/a.json"}) write(path, "open");
    for (const char* path : {"a.js", "app2/a.js", "app/a.json", "app/.a.js", "app/.git/a.js", "app/other.js"}) {
      write(path, "secret");
    }
    fs::create_symlink("..", root / "app/out");
    fs::create_symlink("../a.js", root / "app/out.js");
    fs::create_symlink("a.json", root / "app/data.js");
    fs::create_symlink("loop", root / "app/loop");
    fs::create_symlink("../app", root / "node_modules/app");

    ImportPolicy& imports = permissions.imports;
    imports.tabScript = imports.script = root / "app/main.js";
    imports.folders = {root / "app"};
    imports.tabScripts = std::make_shared<std::unordered_set<std::string>>(
        std::unordered_set<std::string>{imports.script, root / "app/other.js"});
    PackageFormats formats;
    expect(readCode(permissions, root / "app/lib/a.js", formats).has_value(), "nothing can be imported");
  }

  ~Tree() {
    std::error_code ignored;
    fs::remove_all(root, ignored);
  }

  void write(const char* path, const char* text) const {
    fs::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  }

  fs::path root;
  Permissions permissions;
};

}  // namespace

void fuzz(Input& input) {
  static const Tree kTree;
  constexpr const char* kParts[] = {"/",        "/.",        "/..",   "/app",  "/app2",  "/lib",    "/node_modules",
                                    "/out",     "/loop",     "/.git", "/a.js", "/.a.js", "/a.json", "/out.js",
                                    "/data.js", "/other.js", ".js"};
  std::string path = kTree.root;
  while (input.remaining_bytes() > 0) {
    path += input.ConsumeBool() ? input.PickValueInArray(kParts) : input.ConsumeRandomLengthString(8);
  }
  // The rest of the machine is not ours to look at.
  if (!isWithin(kTree.root.native(), fs::path(path).lexically_normal().native())) return;

  PackageFormats formats;
  const Code code = readCode(kTree.permissions, path, formats);
  expect(!code || code->source == "open", "a secret was imported");
  const auto cached = readCachedCode(kTree.permissions, path, formats);
  expect(!cached || cached->has_value() == code.has_value(), "the two ways to read disagree");
}

}  // namespace bulkhead::testing
