#pragma once

// All that the C++ code knows of one kind of processor. Only x86-64 has been built and run.
#include <elf.h>
#include <ucontext.h>

#include <cstddef>
#include <cstdint>

namespace bulkhead {

/** On other processors, a kernel may choose a larger one. */
constexpr size_t kPageBytes = 4096;

/** What one entry of the page tables' second level covers. */
constexpr size_t kHugePageBytes = size_t{2} << 20;

/** The kinds of ELF relocation that set a word of data. See each processor's ABI. */
struct Relocations {
  /** To a symbol's address, plus the addend. */
  uint32_t absolute;
  /** The same, in the global offset table. */
  uint32_t global;
  /** To the library's own address, plus the addend. */
  uint32_t relative;
};

#ifdef __x86_64__

constexpr uint16_t kElfMachine = EM_X86_64;
constexpr Relocations kRelocations{.absolute = R_X86_64_64, .global = R_X86_64_GLOB_DAT, .relative = R_X86_64_RELATIVE};

inline uintptr_t programCounterOf(const ucontext_t& context) { return context.uc_mcontext.gregs[REG_RIP]; }

/** For each turn of a loop that only waits. */
inline void relaxProcessor() { __builtin_ia32_pause(); }

#elifdef __aarch64__

constexpr uint16_t kElfMachine = EM_AARCH64;
constexpr Relocations kRelocations{
    .absolute = R_AARCH64_ABS64, .global = R_AARCH64_GLOB_DAT, .relative = R_AARCH64_RELATIVE};

inline uintptr_t programCounterOf(const ucontext_t& context) { return context.uc_mcontext.pc; }

inline void relaxProcessor() { asm volatile("yield"); }

#else
#error "This file does not know the processor"
#endif

}  // namespace bulkhead
