#include "supervisor/front/cli/scripts.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

std::string readToEnd(int fd, const std::string& label) {
  std::string text;
  std::array<char, 64 * kKiB> buffer;
  while (const ssize_t count = checked(read(fd, buffer.data(), buffer.size()), label.c_str())) {
    text.append(buffer.data(), count);
    if (text.size() > kMaxCodeBytes) throw std::runtime_error(label + ": it is larger than 256M");
  }
  return text;
}

/** Code that has no file counts as a .js file in the current folder. */
Script scriptFromText(std::string label, const char* fileName, std::string source) {
  const fs::path path = fs::current_path() / fileName;
  return {.label = std::move(label),
          .path = path,
          .code = CodeFile{.path = path, .source = std::move(source), .packageFormat = packageFormatOf(path)}};
}

Script scriptFromFile(const std::string& name) {
  if (name == "-") return scriptFromText(name, "[stdin]", readToEnd(STDIN_FILENO, "cannot read stdin"));
  const std::string failure = fmt::format("cannot read {}", name);
  const kj::AutoCloseFd fd(checked(open(name.c_str(), O_RDONLY | O_CLOEXEC), failure.c_str()));
  // A pipe, as in `bulkhead run <(make-script)`, can be read only once. A folder fails here.
  if (!fs::is_regular_file(name)) return scriptFromText(name, "[pipe]", readToEnd(fd, failure));
  return {.label = name, .path = fs::canonical(name)};
}

}  // namespace

std::vector<Entrant> findScripts(const RunCommand& command) {
  if (std::ranges::count(command.files, "-") > 1) throw std::runtime_error("stdin can be only one of the scripts");
  std::vector<Script> scripts;
  scripts.reserve(command.files.size() + command.snippets.size());
  for (const std::string& name : command.files) scripts.push_back(scriptFromFile(name));
  for (size_t i = 0; i < command.snippets.size(); i++) {
    const std::string label = command.snippets.size() == 1 ? "-e" : fmt::format("-e {}", i + 1);
    scripts.push_back(scriptFromText(label, "[eval]", command.snippets[i]));
  }

  auto paths = std::make_shared<std::unordered_set<std::string>>();
  std::vector<Entrant> entrants;
  for (Script& script : scripts) {
    paths->insert(script.path);
    auto permissions = std::make_shared<Permissions>(command.grants);
    permissions->imports = {.tabScript = script.path, .script = script.path, .tabScripts = paths};
    if (command.imports) {
      permissions->imports.folders = *command.imports;
    } else if (!script.code) {
      permissions->imports.folders = defaultImportFolders(script.path);
    }
    entrants.push_back({.script = std::move(script), .permissions = std::move(permissions)});
  }
  return entrants;
}

}  // namespace bulkhead
