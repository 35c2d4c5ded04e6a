#pragma once

#include <span>
#include <string>
#include <vector>

// What to tell someone who has mistyped a command line. Nothing here decides what runs.
namespace bulkhead {

std::string explainUnknownCommand(const std::string& word, std::span<const std::string> commands);

/** `word` starts with a dash, or is one argument too many. */
std::string explainUnknownOption(const std::string& word, std::span<const std::string> options, bool runsScripts);

/** Sentences to follow "cannot read NAME: WHY". Empty if there is nothing to add. */
std::string adviseOnUnreadable(const std::string& name, bool followsScript);

/** A warning, if a file that does not look like a script stands among some that do. Otherwise empty. */
std::string warnOfData(std::span<const std::string> scripts);

}  // namespace bulkhead
