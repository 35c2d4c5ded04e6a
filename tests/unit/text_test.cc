// What the command line reads and writes: quantities, and text for a terminal.
#include <gtest/gtest.h>

#include "ipc/bytes.h"
#include "supervisor/cli/terminal.h"
#include "supervisor/limits/limits.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

TEST(Quantities, ADurationNeedsAUnitAndMustBeAboveZero) {
  EXPECT_EQ(parseDuration("500ms"), 500ms);
  EXPECT_EQ(parseDuration("0.25ms"), 250us);
  EXPECT_EQ(parseDuration("1.5 S"), 1500ms);
  EXPECT_EQ(parseDuration("2m"), 2min);
  EXPECT_EQ(parseDuration("24h"), 24h);
  for (const char* text : {"", "5", "ms", "0s", "-1s", "1e3s", "infs", "nans", "1s2", "1d", "99999999999h"}) {
    EXPECT_THROW(parseDuration(text), std::invalid_argument) << text;
  }
}

TEST(Quantities, SizesCountInPowersOfTwo) {
  EXPECT_EQ(parseSize("0"), 0);
  EXPECT_EQ(parseSize("100"), 100);
  EXPECT_EQ(parseSize("1.5k"), 1536);
  for (const char* text : {"64M", "64m", "64MB", "64 MiB"}) EXPECT_EQ(parseSize(text), 64 * kMiB) << text;
  EXPECT_EQ(parseSize("8G"), 8192 * kMiB);
  for (const char* text : {"", "M", "-1M", "1X", "0x10", "inf", "1,5M", "99999999T"}) {
    EXPECT_THROW(parseSize(text), std::invalid_argument) << text;
  }
}

TEST(Quantities, AStopLineSpellsALimitAsItWasGiven) {
  for (const char* text : {"0.5ms", "300ms", "2s", "1.5s"}) EXPECT_EQ(formatDuration(parseDuration(text)), text);
  for (const char* text : {"1K", "1.5K", "64M", "1000M", "1G"}) EXPECT_EQ(formatSize(parseSize(text)), text);
  EXPECT_EQ(formatSize(100), "100 bytes");
}

TEST(Terminal, TextAndColoursPass) {
  for (const char* text : {"", "a\tb\n", "é 漢 😀", "\x1b[1;31mred\x1b[m", "\x1b[38:5:208mx"}) {
    EXPECT_EQ(escapeForTerminal(text), text);
  }
  EXPECT_EQ(escapeForTerminal("a\r\nb"), "a\nb");
}

TEST(Terminal, ControlsAreEscapedHoweverTheyAreSpelled) {
  EXPECT_EQ(escapeForTerminal("\x1b[2J"), R"(\x1b[2J)");
  EXPECT_EQ(escapeForTerminal("\x1b]0;title\a"), R"(\x1b]0;title\x07)");
  EXPECT_EQ(escapeForTerminal("\r\b\x7f\0"s), R"(\x0d\x08\x7f\x00)");
  EXPECT_EQ(escapeForTerminal("\x1b[31"), R"(\x1b[31)");
  EXPECT_EQ(escapeForTerminal("\x9b|\xc2\x9b"), R"(\x9b|\xc2\x9b)");
  EXPECT_EQ(escapeForTerminal("\xc0\x9b|\xe0\x80\x9b"), R"(\xc0\x9b|\xe0\x80\x9b)");
  EXPECT_EQ(escapeForTerminal("\xe6\x1b[A"), R"(\xe6\x1b[A)");
}

TEST(Terminal, EveryLineGetsThePrefix) {
  EXPECT_EQ(prefixLines("> ", ""), "");
  EXPECT_EQ(prefixLines("> ", "a\n\nb\n"), "> a\n> \n> b\n");
  EXPECT_EQ(prefixLines("> ", "a\nb"), "> a\n> b");
}

}  // namespace
}  // namespace bulkhead
