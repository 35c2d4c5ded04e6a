#include "supervisor/front/cli/scripts.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "supervisor/front/cli/advice.h"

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

Script scriptOrAdvice(const std::string& name, bool followsScript) try {
  return scriptFromFile(name);
} catch (const std::system_error& error) {
  const bool isMisnamed =
      error.code() == std::errc::no_such_file_or_directory || error.code() == std::errc::is_a_directory;
  const std::string advice = isMisnamed ? adviseOnUnreadable(name, followsScript) : "";
  if (advice.empty()) throw;
  throw std::runtime_error(fmt::format("{}. {}", error.what(), advice));
}

/** The folder that the script was named in. If the script is a link, whoever made it could choose any other. */
fs::path ownFolder(const Script& script) { return fs::canonical(fs::absolute(script.label).parent_path()); }

/** A grant has no exceptions, so no script's folder may hold another's script. */
void refuseSharedFolders(const std::vector<Script>& scripts) {
  std::unordered_map<std::string, const Script*> owners;
  const auto refuse = [](const Script& owner, const Script& other) {
    throw std::runtime_error(fmt::format("--allow-own would let {} read {}. Give each script a folder of its own",
                                         owner.label, other.label));
  };
  for (const Script& script : scripts) {
    if (script.code) continue;
    const Script* first = owners.emplace(ownFolder(script), &script).first->second;
    if (first->path != script.path) refuse(*first, script);
  }
  for (const auto& [folder, script] : owners) {
    for (fs::path above = folder; above.has_relative_path();) {
      above = above.parent_path();
      if (const auto found = owners.find(above); found != owners.end()) refuse(*found->second, *script);
    }
  }
}

}  // namespace

std::vector<Entrant> findScripts(const RunCommand& command) {
  if (std::ranges::count(command.files, "-") > 1) throw std::runtime_error("stdin can be only one of the scripts");
  std::vector<Script> scripts;
  scripts.reserve(command.scriptCount());
  for (const std::string& name : command.files) {
    scripts.push_back(scriptOrAdvice(name, !scripts.empty() || !command.snippets.empty()));
  }
  for (size_t i = 0; i < command.snippets.size(); i++) {
    const std::string label = command.snippets.size() == 1 ? "-e" : fmt::format("-e {}", i + 1);
    scripts.push_back(scriptFromText(label, "[eval]", command.snippets[i]));
  }

  if (command.allowsOwn) refuseSharedFolders(scripts);
  if (const std::string warning = warnOfData(command.files); !warning.empty()) complain(warning);

  auto paths = std::make_shared<std::unordered_set<std::string>>();
  std::vector<Entrant> entrants;
  for (Script& script : scripts) {
    paths->insert(script.path);
    auto permissions = std::make_shared<Permissions>(command.grants);
    if (command.allowsOwn && !script.code) permissions->read.add(ownFolder(script));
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
