#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace bulkhead::testing {

/** One test in a client's own suite. */
struct ClientTest {
  std::filesystem::path file;
  int line = 0;
  /** The argument of the tool that runs the suite. */
  std::string suite;
  std::string name;
  /** As $ONLY, it makes that tool run this test alone. It has no quotes. */
  std::string selector;
};

/** The tests that a command runs with `node_tests`, `queue_tests`, `python_tests` or `client-tests`, from their source.
 */
std::vector<ClientTest> clientTestsOf(const std::string& command);

}  // namespace bulkhead::testing
