// For the supervisor of a sanitized worker, whose terabytes of shadow memory would count against RLIMIT_DATA.
#include <sys/resource.h>
#include <sys/types.h>

// The linker's --wrap chooses the names.
extern "C" int __real_prlimit(pid_t pid, int resource, const rlimit* wanted, rlimit* present);

extern "C" int __wrap_prlimit(pid_t pid, int resource, const rlimit* wanted, rlimit* present) {
  return __real_prlimit(pid, resource, resource == RLIMIT_DATA ? nullptr : wanted, present);
}
