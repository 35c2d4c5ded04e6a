// Build-time tool: make_node_snapshot SCRIPTS_FOLDER SNAPSHOT [BUNDLES_OUTPUT]
//
// Starts Node.js, runs the folder's snapshot.js, and saves the heap. With the last argument it reads that snapshot
// instead, and compiles the folder's bundles for it. A process can start V8 from only one snapshot.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <uv.h>

#include "worker/node/process_start.h"
#include "worker/tools/snapshot_files.h"

namespace {

using namespace bulkhead;

std::string makeSnapshot(node::MultiIsolatePlatform& platform, const std::filesystem::path& scripts) {
  // To Node.js these are files, as a context's are. A pipe would put `net` in the snapshot.
  stderr = fdopen(dup(STDERR_FILENO), "w");
  setvbuf(stderr, nullptr, _IONBF, 0);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(open("/dev/null", O_WRONLY), stream);
  std::vector<std::string> errors;
  const std::string name = node::GetAnonymousMainPath();
  auto* const setup = node::CommonEnvironmentSetup::CreateForSnapshotting(&platform, &errors, {"node", name}, {},
                                                                          {.builder_script_path = name})
                          .release();
  if (setup == nullptr) throw std::runtime_error(errors.at(0));
  {
    const v8::Locker locker(setup->isolate());
    const v8::Isolate::Scope current(setup->isolate());
    const v8::HandleScope scope(setup->isolate());
    const v8::Context::Scope entered(setup->context());
    // It is not called here, but the snapshot remembers whether there is one.
    const node::EmbedderPreloadCallback preload = [](auto... /*unused*/) {};
    node::LoadEnvironment(setup->env(), readFile(scripts / "snapshot.js"), preload).ToLocalChecked();
    // This also has Node.js let go of what cannot be saved.
    node::SpinEventLoop(setup->env()).Check();
  }
  const std::vector<char> blob = setup->CreateSnapshot().release()->ToBlob();
  return {blob.begin(), blob.end()};
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): that fails the build, as it should.
int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) return 2;
  const std::filesystem::path scripts = argv[1];
  Platform platform(nullptr);
  node::MultiIsolatePlatform& nodePlatform = initializeNode(platform);
  if (argc == 3) std::_Exit(writeFile(argv[2], makeSnapshot(nodePlatform, scripts)) ? 0 : 1);

  const auto snapshot = node::EmbedderSnapshotData::FromBlob(std::string_view(readFile(argv[2])));
  v8::Isolate* isolate =
      node::NewIsolate(node::CreateArrayBufferAllocator(), uv_default_loop(), &nodePlatform, snapshot.get());
  std::_Exit(writeFile(argv[3], compileBundles(isolate, scripts / "bundles")) ? 0 : 1);
}
