// What the command line reads and writes: quantities, and text for a terminal.
#include <gtest/gtest.h>

#include "ipc/base/bytes.h"
#include "supervisor/base/figures.h"
#include "supervisor/base/limits.h"
#include "supervisor/base/terminal.h"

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

TEST(Quantities, ShortFiguresRoundUpIntoTheNextUnit) {
  EXPECT_EQ(shortDuration(-1s), "0ms");
  EXPECT_EQ(shortDuration(260us), "0.3ms");
  EXPECT_EQ(shortDuration(9960us), "10ms");
  EXPECT_EQ(shortDuration(999600us), "1.0s");
  EXPECT_EQ(shortDuration(59960ms), "1m00s");
  EXPECT_EQ(shortDuration(150min), "2h30m");
  EXPECT_EQ(shortDuration(240h), "10d");
  EXPECT_EQ(shortSize(0), "0K");
  EXPECT_EQ(shortSize(kMiB - 1), "1M");
  EXPECT_EQ(shortSize(12700 * kKiB), "12.4M");
  EXPECT_EQ(shortSize(1000 * kMiB), "1000M");
  EXPECT_EQ(shortSize(INT64_MAX), "8E");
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

TEST(Terminal, ANameStaysOnItsLineAndReadsAsItIs) {
  EXPECT_EQ(escapeName("größe 漢字 🙂.js"), "größe 漢字 🙂.js");
  EXPECT_EQ(escapeName("\x1b[31m\n\t"), R"(\x1b[31m\x0a\x09)");
  EXPECT_EQ(escapeName("\xe2\x80\x8b|\xe2\x80\xa8|\xef\xbb\xbf"), R"(\u{200b}|\u{2028}|\u{feff})");
  EXPECT_EQ(escapeName("\xed\xa0\x80|\xf4\x90\x80\x80|\xe6\xbc"), R"(\u{d800}|\u{110000}|\xe6\xbc)");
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
