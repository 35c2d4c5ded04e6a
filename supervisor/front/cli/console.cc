#include "supervisor/front/cli/console.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "supervisor/base/terminal.h"

namespace bulkhead {
namespace {

bool isTerminal(ipc::Stream stream) {
  static const std::array kIsTerminal{isatty(STDOUT_FILENO) != 0, isatty(STDERR_FILENO) != 0};
  return kIsTerminal[stream == ipc::Stream::kOut ? 0 : 1];
}

/** Zero if it is no terminal. One that does not know its size is taken for the classic one. */
winsize sizeOf(ipc::Stream stream) {
  winsize size{};
  if (!isTerminal(stream)) return size;
  ioctl(std::to_underlying(stream), TIOCGWINSZ, &size);
  if (size.ws_col == 0) size.ws_col = 80;
  if (size.ws_row == 0) size.ws_row = 24;
  return size;
}

}  // namespace

bool areOneFile(int first, int second) {
  struct stat one{};
  struct stat other{};
  return fstat(first, &one) == 0 && fstat(second, &other) == 0 && one.st_dev == other.st_dev &&
         one.st_ino == other.st_ino;
}

bool Console::wantsColor(ipc::Stream stream) {
  const char* noColor = std::getenv("NO_COLOR");
  return isTerminal(stream) && (noColor == nullptr || *noColor == '\0');
}

Tab::Terminal Console::measureTerminal() {
  const winsize out = sizeOf(ipc::Stream::kOut);
  const winsize err = sizeOf(ipc::Stream::kErr);
  return {.columnsOut = out.ws_col, .columnsErr = err.ws_col, .rows = out.ws_row > 0 ? out.ws_row : err.ws_row};
}

void Console::write(ipc::Stream stream, std::string_view text) {
  if (prefix_.empty()) return writeBare(stream, text, passesControls_);
  writeBare(stream, prefixLines(prefix_, text), passesControls_);
}

void Console::complain(const std::string& complaint) {
  endLine(ipc::Stream::kErr);
  writeBare(ipc::Stream::kErr, complaint + '\n', /*passesControls=*/false);
}

void Console::endLine(ipc::Stream stream) {
  if (isMidLine(stream)) writeBare(stream, "\n", /*passesControls=*/false);
}

bool& Console::isMidLine(ipc::Stream stream) {
  static const bool kAreOneFile = areOneFile(STDOUT_FILENO, STDERR_FILENO);
  return isMidLine_[stream == ipc::Stream::kOut || kAreOneFile ? 0 : 1];
}

void Console::writeBare(ipc::Stream stream, std::string_view text, bool passesControls) {
  if (!text.empty()) isMidLine(stream) = !text.ends_with('\n');
  const int fd = std::to_underlying(stream);
  if (isTerminal(stream) && !passesControls) return printer_.write(fd, escapeForTerminal(text));
  printer_.write(fd, text);
}

}  // namespace bulkhead
