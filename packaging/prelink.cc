// `prelink LIBRARY [UNUSED...]` edits a copy of a shared library in place, so that it loads faster. It does what the
// linker would have done with other options, which we cannot give to a library that comes ready-made.
//
// The format: https://refspecs.linuxfoundation.org/elf/gabi4+/ch5.dynamic.html
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <set>
#include <span>
#include <string_view>

#include "ipc/base/architecture.h"
#include "ipc/base/system.h"
#include "js-api/libnode/glibc.h"

namespace {

using bulkhead::checked;
using bulkhead::kElfMachine;
using bulkhead::kRelocations;

class Library {
 public:
  /** The mapping lasts as long as the process. */
  Library(const char* path, bool isWritable) {
    const int file = checked(open(path, isWritable ? O_RDWR : O_RDONLY), path);
    void* start =
        mmap(nullptr, std::filesystem::file_size(path), PROT_READ | (isWritable ? PROT_WRITE : 0), MAP_SHARED, file, 0);
    checked(start == MAP_FAILED ? -1 : 0, path);
    bytes_ = static_cast<char*>(start);
    const auto& header = *at<Elf64_Ehdr>(0);
    if (header.e_machine != kElfMachine) throw std::runtime_error("it is for another processor");
    segments_ = {at<Elf64_Phdr>(header.e_phoff), header.e_phnum};
    sections_ = {at<Elf64_Shdr>(header.e_shoff), header.e_shnum};
  }

  /**
   * Like -Bsymbolic, but only for code and constants: a reference to one of the library's own needs no search by name.
   * Variables are still searched for, since all libraries must agree on one copy of each.
   */
  void bindOwnSymbols() {
    const auto symbols = section<Elf64_Sym>(SHT_DYNSYM);
    // The first such section is .rela.dyn. The second, for the PLT, allows no other kind of entry.
    const auto relocations = section<Elf64_Rela>(SHT_RELA);
    Elf64_Dyn* relativeCount = entry(DT_RELACOUNT);
    if (relativeCount == nullptr) return;
    for (Elf64_Rela& relocation : relocations) {
      const auto type = ELF64_R_TYPE(relocation.r_info);
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      if ((type != kRelocations.absolute && type != kRelocations.global) || !isOwnConstant(symbol)) continue;
      // The zygote of Node.js replaces some of libuv's functions, also for libuv itself.
      if (text(symbol.st_name).starts_with("uv_")) continue;
      relocation.r_info = ELF64_R_INFO(0, kRelocations.relative);
      relocation.r_addend += static_cast<Elf64_Sxword>(symbol.st_value);
    }
    // The loader has a faster loop for those that come first.
    const auto others = std::ranges::stable_partition(relocations, [](const Elf64_Rela& relocation) {
      return ELF64_R_TYPE(relocation.r_info) == kRelocations.relative;
    });
    relativeCount->d_un.d_val = relocations.size() - others.size();
  }

  /** Stops needing `unused`. What came from it is then null, so a call that we did not foresee crashes. */
  void drop(const Library& unused) {
    if (!removeNeed(unused.text(unused.entry(DT_SONAME)->d_un.d_val))) return;
    std::set<std::string_view> lost;
    for (const Elf64_Sym& symbol : unused.section<Elf64_Sym>(SHT_DYNSYM)) {
      if (symbol.st_shndx != SHN_UNDEF) lost.insert(unused.text(symbol.st_name));
    }
    for (Elf64_Sym& symbol : section<Elf64_Sym>(SHT_DYNSYM)) {
      if (symbol.st_shndx == SHN_UNDEF && lost.contains(text(symbol.st_name)))
        symbol.st_info = ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(symbol.st_info));
    }
  }

  void dropEmptyPartsOfLibc() {
    const Elf64_Dyn* libc = need("libc.so.6");
    if (libc == nullptr) return;
    const Elf64_Word libcName = libc->d_un.d_val;
    for (const std::string_view part : bulkhead::kEmptyPartsOfLibc) {
      if (!removeNeed(part)) continue;
      for (char* next = section<char>(SHT_GNU_verneed).data(); next != nullptr;) {
        auto& versions = *reinterpret_cast<Elf64_Verneed*>(next);
        if (text(versions.vn_file) == part) versions.vn_file = libcName;
        next = versions.vn_next == 0 ? nullptr : next + versions.vn_next;
      }
    }
  }

 private:
  template <typename T>
  T* at(size_t offset) const {
    return reinterpret_cast<T*>(bytes_ + offset);
  }

  template <typename T>
  std::span<T> section(Elf64_Word type) const {
    const auto found = std::ranges::find(sections_, type, &Elf64_Shdr::sh_type);
    return found == sections_.end() ? std::span<T>() : std::span(at<T>(found->sh_offset), found->sh_size / sizeof(T));
  }

  std::string_view text(size_t offset) const {
    const auto strings = std::ranges::find(sections_, SHT_DYNSYM, &Elf64_Shdr::sh_type)->sh_link;
    return at<char>(sections_[strings].sh_offset + offset);
  }

  Elf64_Dyn* entry(Elf64_Sxword tag) const {
    const auto entries = section<Elf64_Dyn>(SHT_DYNAMIC);
    const auto found = std::ranges::find(entries, tag, &Elf64_Dyn::d_tag);
    return found == entries.end() ? nullptr : &*found;
  }

  Elf64_Dyn* need(std::string_view name) const {
    for (Elf64_Dyn& entry : section<Elf64_Dyn>(SHT_DYNAMIC)) {
      if (entry.d_tag == DT_NEEDED && text(entry.d_un.d_val) == name) return &entry;
    }
    return nullptr;
  }

  bool removeNeed(std::string_view name) {
    Elf64_Dyn* found = need(name);
    if (found != nullptr) std::shift_left(found, entry(DT_NULL) + 1, 1);
    return found != nullptr;
  }

  bool isOwnConstant(const Elf64_Sym& symbol) const {
    const auto type = ELF64_ST_TYPE(symbol.st_info);
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS || (type != STT_FUNC && type != STT_OBJECT))
      return false;
    return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
      const bool isReadOnly =
          segment.p_type == PT_GNU_RELRO || (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0);
      return isReadOnly && symbol.st_value - segment.p_vaddr < segment.p_memsz;
    });
  }

  char* bytes_;
  std::span<Elf64_Phdr> segments_;
  std::span<Elf64_Shdr> sections_;
};

}  // namespace

int main(int argc, char** argv) try {
  Library library(argv[1], /*isWritable=*/true);
  library.bindOwnSymbols();
  library.dropEmptyPartsOfLibc();
  for (const char* path : std::span(argv + 2, argv + argc)) library.drop(Library(path, /*isWritable=*/false));
  return 0;
} catch (const std::exception& error) {
  std::cerr << "prelink: " << argv[1] << ": " << error.what() << '\n';
  return 1;
}
