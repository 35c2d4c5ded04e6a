// Runs the unit tests, and makes a test of each case in cases/ and each script in scripts/.
// tests/README.md describes both.
#include <fmt/format.h>
#include <fnmatch.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <ranges>
#include <regex>
#include <set>

#include "tests/support/client_suites.h"
#include "tests/support/shell.h"

namespace {

using namespace bulkhead::testing;
namespace fs = std::filesystem;

/** The status of a case that cannot be tried here. It has printed why. */
constexpr int kSkipped = 77;

struct Case {
  std::string name;
  int line = 0;
  Shell shell;
  int status = 0;
  /** If there are none, stderr must be empty. */
  std::vector<std::string> errPatterns{};
  bool isAlsoOnNode = false;
};

class Check : public testing::Test {
 public:
  explicit Check(std::function<void()> body) : body_(std::move(body)) {}
  void TestBody() override { body_(); }

 private:
  std::function<void()> body_;
};

std::string toTestName(const std::string& text) {
  static const std::regex kNoWord("\\W+");
  return std::regex_replace(text, kNoWord, "_");
}

void add(const fs::path& file, const std::string& suite, const std::string& name, int line,
         const std::function<void()>& body) {
  testing::RegisterTest(suite.c_str(), name.c_str(), nullptr, nullptr, file.c_str(), line,
                        [body] { return new Check(body); });
}

void readSetting(Case& test, const std::string& line) {
  const std::string value = line.substr(line.find(' ') + 1);
  if (line.starts_with("$ ")) {
    test.shell.command += value + '\n';
  } else if (line.starts_with("status: ")) {
    test.status = std::stoi(value);
  } else if (line.starts_with("stderr: ")) {
    test.errPatterns.push_back(value);
  } else if (line.starts_with("seconds: ")) {
    test.shell.timeLimit = std::chrono::seconds(std::stol(value));
  } else if (line.starts_with("memory: ")) {
    test.shell.memoryMb = std::stol(value);
  } else if (line == "also: node") {
    test.isAlsoOnNode = true;
  } else if (!line.empty() && !line.starts_with('#')) {
    throw std::runtime_error(fmt::format("\"{}\" has a line that means nothing: {}", test.name, line));
  }
}

std::vector<Case> readCases(const fs::path& file) {
  std::vector<Case> cases;
  std::string* section = nullptr;
  std::istringstream text(readFile(file));
  std::string line;
  for (int number = 1; std::getline(text, line); number++) {
    if (line.starts_with("=== ")) {
      cases.push_back({.name = line.substr(4), .line = number, .shell = {}});
      section = nullptr;
    } else if (cases.empty()) {
      continue;
    } else if (line.starts_with("--- ")) {
      section = &cases.back().shell.files[line.substr(4)];
    } else if (section != nullptr) {
      *section += line + '\n';
    } else {
      readSetting(cases.back(), line);
    }
  }
  return cases;
}

void check(Case test) {
  std::string expected = std::exchange(test.shell.files["stdout"], "");
  test.shell.files.erase("stdout");
  // The blank line between two cases belongs to neither.
  if (expected.ends_with("\n\n") || expected == "\n") expected.pop_back();
  const ShellResult result = run(test.shell);
  SCOPED_TRACE("stderr:\n" + result.err.substr(0, 4000));
  ASSERT_EQ(result.fault, "") << result.out.substr(0, 4000);
  if (result.status == kSkipped) GTEST_SKIP() << result.out;
  EXPECT_EQ(result.status, test.status);
  EXPECT_EQ(result.out, expected);
  if (test.errPatterns.empty()) {
    EXPECT_EQ(result.err.size(), 0);
  }
  for (const std::string& pattern : test.errPatterns) {
    EXPECT_TRUE(std::regex_search(result.err, std::regex(pattern, std::regex::multiline))) << pattern;
  }
}

void checkScript(const fs::path& file) {
  std::smatch options;
  const std::string source = readFile(file);
  std::regex_search(source, options, std::regex("^// options: (.*)", std::regex::multiline));
  const ShellResult result = run({.command = fmt::format(R"(bulkhead run --imports="$ROOT/tests" {} "$ROOT/{}")",
                                                         options.str(1), fs::relative(file, sourceFolder()).native())});
  EXPECT_TRUE(result.fault.empty() && result.status == 0 && result.err.empty() &&
              std::regex_match(result.out, std::regex("[1-9][0-9]* checks passed\n")))
      << result.fault << "\nstatus " << result.status << '\n'
      << result.out << result.err;
}

/** Whether the filter asks for this test, before any exceptions that it makes. */
bool isAskedFor(const std::string& fullName) {
  const std::string filter = GTEST_FLAG_GET(filter);
  const std::string wanted = filter.substr(0, filter.find('-'));
  return wanted.empty() || std::ranges::any_of(std::views::split(wanted, ':'), [&](const auto& pattern) {
           return fnmatch(std::string(pattern.begin(), pattern.end()).c_str(), fullName.c_str(), 0) == 0;
         });
}

/** A client's suite is quickest in one process. So its tests are offered singly only if the whole is not asked for. */
void addCase(const fs::path& file, const Case& test) {
  const std::string suite = file.stem();
  const std::string name = toTestName(test.name);
  add(file, suite, name, test.line, [test] { check(test); });
  if (isAskedFor(suite + "." + name)) return;
  for (const ClientTest& part : clientTestsOf(test.shell.command)) {
    Case alone = test;
    alone.shell.command = fmt::format("export ONLY='{}'\n{}", part.selector, test.shell.command);
    add(part.file, suite, part.suite + "/" + toTestName(part.name), part.line, [alone] { check(alone); });
  }
}

Case onNode(Case test) {
  static const std::regex kCommand(R"(\b(bulkhead run|attack|start) )");
  test.name += " on Node";
  test.shell.command = std::regex_replace(test.shell.command, kCommand, "$1 --node ");
  return test;
}

void addFiles() {
  const fs::path tests = sourceFolder() / "tests";
  for (const fs::path& file : std::set<fs::path>(fs::recursive_directory_iterator(tests), {})) {
    if (file.extension() == ".cases") {
      for (const Case& test : readCases(file)) {
        addCase(file, test);
        if (test.isAlsoOnNode) addCase(file, onNode(test));
      }
    } else if (file.native().ends_with(".test.mjs")) {
      add(file, "scripts", toTestName(file.stem().stem()), 1, [file] { checkScript(file); });
    }
  }
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): that fails the run, as it should.
int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  addFiles();
  const int status = RUN_ALL_TESTS();
  const auto& all = *testing::UnitTest::GetInstance();
  fmt::println("{} passed, {} failed, {} skipped", all.successful_test_count(), all.failed_test_count(),
               all.skipped_test_count());
  return all.test_to_run_count() == 0 ? 1 : status;
}
