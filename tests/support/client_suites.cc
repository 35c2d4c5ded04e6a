#include "tests/support/client_suites.h"

#include <regex>
#include <set>
#include <sstream>

#include "tests/support/shell.h"

namespace bulkhead::testing {
namespace {

namespace fs = std::filesystem;

/** `declaration` matches the start of a line, and its last group captures a test's name. */
void addTests(std::vector<ClientTest>& tests, const fs::path& file, const std::string& suite,
              const std::string& declaration) {
  const std::regex pattern(declaration);
  std::istringstream text(readFile(file));
  std::smatch found;
  std::string line;
  for (int number = 1; std::getline(text, line); number++) {
    if (std::regex_search(line, found, pattern, std::regex_constants::match_continuous)) {
      const std::string name = found[found.size() - 1];
      tests.emplace_back(file, number, suite, name, name);
    }
  }
}

/** For `--test-name-pattern`. A name with `${...}` in it stands for all the tests that a loop makes of it. */
std::string toNamePattern(const std::string& name) {
  static const std::regex kNoWord(R"([^\w\n]+)");
  static const std::regex kPlaceholder(R"(\$\{[^}]*\})");
  static const std::regex kMark("\n");
  const std::string marked = std::regex_replace(name, kPlaceholder, "\n");
  return "^" + std::regex_replace(std::regex_replace(marked, kNoWord, R"(\W+)"), kMark, ".*") + "$";
}

}  // namespace

std::vector<ClientTest> clientTestsOf(const std::string& command) {
  static const std::regex kTool(R"(\b(node_tests|queue_tests|python_tests|client-tests) (\w+))");
  std::vector<ClientTest> tests;
  std::smatch call;
  if (!command.contains("tests ") || !std::regex_search(command, call, kTool)) return tests;
  const std::string suite = call[2];
  if (call[1] == "client-tests") {
    for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(sourceFolder() / "tests/client"), {})) {
      addTests(tests, file, suite, R"(TEST(?:_F)?\()" + suite + R"(, (\w+))");
    }
  } else if (call[1] == "python_tests") {
    addTests(tests, sourceFolder() / ("clients/python/tests/test_" + suite + ".py"), suite,
             R"((?:async )?def (test_\w+))");
  } else {
    const std::string file =
        call[1] == "node_tests" ? "node/test/" + suite + ".test.mjs" : "queue/test/" + suite + ".test.ts";
    addTests(tests, sourceFolder() / "clients" / file, suite, R"( *test\((["`])(.*?)\1, )");
    for (ClientTest& test : tests) test.selector = toNamePattern(test.name);
  }
  return tests;
}

}  // namespace bulkhead::testing
