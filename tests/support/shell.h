#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <string>

namespace bulkhead::testing {

/** The checkout, and the folder that holds the programs under test. */
std::filesystem::path sourceFolder();
std::filesystem::path programFolder();

/** A bash command in a new folder, with `bulkhead` on its PATH and the checkout in $ROOT. */
struct Shell {
  std::string command;
  std::map<std::string, std::string> files{};
  // Caps on all that it starts, so that a bomb that gets away harms only its test.
  std::chrono::seconds timeLimit{60};
  long memoryMb = 2000;
  size_t processes = 1200;
};

struct ShellResult {
  int status = 0;
  std::string out;
  std::string err;
  /** Set if it passed a cap or left a process behind. */
  std::string fault;
};

ShellResult run(const Shell& shell);

std::string readFile(const std::filesystem::path& path);

}  // namespace bulkhead::testing
