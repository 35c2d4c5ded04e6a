// The shared client uses its program's libstdc++, so that both have one state for exceptions. This is all that it needs
// and GCC 12's lacks. The compiler calls it when an exception leaves a noexcept function.
#include <cxxabi.h>

#include <exception>

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[noreturn]] void __cxa_call_terminate(void* exception) noexcept {
  // As the current exception, it is there for the handler to describe.
  if (exception != nullptr) abi::__cxa_begin_catch(exception);
  std::terminate();
}

// GCC has declared it already, and takes no attribute for this.
asm(".hidden __cxa_call_terminate");
