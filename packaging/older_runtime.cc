// The shared client uses its program's libstdc++, so that both have one state for exceptions. This is all that it needs
// and GCC 11's lacks, which is that of RHEL 9.
#include <cxxabi.h>

#include <cstdio>
#include <cstdlib>
#include <exception>

// The compiler calls it when an exception leaves a noexcept function.
extern "C" [[noreturn]] void __cxa_call_terminate(void* exception) noexcept {
  // As the current exception, it is there for the handler to describe.
  if (exception != nullptr) abi::__cxa_begin_catch(exception);
  std::terminate();
}

// What _GLIBCXX_ASSERTIONS calls.
// NOLINTNEXTLINE(bugprone-std-namespace-modification,readability-inconsistent-declaration-parameter-name)
void std::__glibcxx_assert_fail(const char* file, int line, const char* function, const char* condition) noexcept {
  // NOLINTNEXTLINE(modernize-use-std-print): that too needs a newer library.
  if (file != nullptr) std::fprintf(stderr, "%s:%d: %s: Assertion '%s' failed.\n", file, line, function, condition);
  std::abort();
}

// GCC has declared them already, and takes no attribute for this.
asm(".hidden __cxa_call_terminate");
asm(".hidden _ZSt21__glibcxx_assert_failPKciS0_S0_");
