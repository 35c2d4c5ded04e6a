// What `os` and `process` tell. Of the machine, that is its kind and its number of cores.
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "js-api/real_node/libuv/open_files.h"

namespace bulkhead::js::seam {
namespace {

int giveText(std::string_view text, char* buffer, size_t* size) {
  const bool fits = text.size() < *size;
  if (fits) buffer[text.copy(buffer, text.size())] = '\0';
  *size = text.size() + (fits ? 0 : 1);
  return fits ? 0 : UV_ENOBUFS;
}

size_t bytesInUse() {
  v8::HeapStatistics heap;
  v8::Isolate::GetCurrent()->GetHeapStatistics(&heap);
  return heap.total_physical_size() + heap.external_memory() + heap.malloced_memory();
}

}  // namespace

// The machine. `uv_os_uname` is in worker/node/process_start.cc.

BULKHEAD_REPLACES int uv_os_gethostname(char* buffer, size_t* size) { return giveText("localhost", buffer, size); }

BULKHEAD_REPLACES unsigned uv_available_parallelism() { return job.cores; }

BULKHEAD_REPLACES int uv_cpu_info(uv_cpu_info_t** cpu_infos, int* count) {
  *count = static_cast<int>(job.cores);
  *cpu_infos = new uv_cpu_info_t[job.cores]{};
  for (uv_cpu_info_t& core : std::span(*cpu_infos, job.cores)) core.model = const_cast<char*>("unknown");
  return 0;
}

BULKHEAD_REPLACES void uv_free_cpu_info(uv_cpu_info_t* cpu_infos, int /*count*/) { delete[] cpu_infos; }

BULKHEAD_REPLACES int uv_interface_addresses(uv_interface_address_t** addresses, int* count) {
  static uv_interface_address_t loopback{};
  loopback.name = const_cast<char*>("lo");
  loopback.is_internal = 1;
  uv_ip4_addr("127.0.0.1", 0, &loopback.address.address4);
  uv_ip4_addr("255.0.0.0", 0, &loopback.netmask.netmask4);
  *addresses = &loopback;
  *count = 1;
  return 0;
}

BULKHEAD_REPLACES void uv_free_interface_addresses(uv_interface_address_t* /*addresses*/, int /*count*/) {}

BULKHEAD_REPLACES void uv_loadavg(double* avg) { std::fill_n(avg, 3, 0); }

BULKHEAD_REPLACES int uv_uptime(double* uptime) {
  *uptime = std::chrono::duration<double>(Clock::now() - job.realm->timeOrigin).count();
  return 0;
}

// Memory, of which the context's limit is all that there is

BULKHEAD_REPLACES uint64_t uv_get_total_memory() { return job.memoryBytes; }

BULKHEAD_REPLACES uint64_t uv_get_constrained_memory() { return job.memoryBytes; }

BULKHEAD_REPLACES uint64_t uv_get_free_memory() {
  if (job.realm == nullptr) return 0;
  return job.memoryBytes - std::clamp<int64_t>(job.realm->surroundings().vitals().allocatedBytes, 0,
                                               static_cast<int64_t>(job.memoryBytes));
}

BULKHEAD_REPLACES uint64_t uv_get_available_memory() { return uv_get_free_memory(); }

BULKHEAD_REPLACES int uv_resident_set_memory(size_t* rss) {
  *rss = bytesInUse();
  return 0;
}

// The user

BULKHEAD_REPLACES int uv_os_get_passwd(uv_passwd_t* pwd) {
  *pwd = {.username = const_cast<char*>("nobody"),
          .uid = kNobody,
          .gid = kNobody,
          .shell = nullptr,
          .homedir = const_cast<char*>("/nonexistent")};
  return 0;
}

BULKHEAD_REPLACES void uv_os_free_passwd(uv_passwd_t* /*pwd*/) {}

BULKHEAD_REPLACES int uv_os_homedir(char* buffer, size_t* size) {
  const char* home = std::getenv("HOME");
  return giveText(home != nullptr ? home : "/nonexistent", buffer, size);
}

// The process

BULKHEAD_REPLACES int uv_exepath(char* buffer, size_t* size) { return giveText("/bulkhead/node", buffer, size); }

BULKHEAD_REPLACES uv_pid_t uv_os_getppid() { return 1; }

BULKHEAD_REPLACES int uv_cwd(char* buffer, size_t* size) { return giveText(job.cwd, buffer, size); }

BULKHEAD_REPLACES int uv_chdir(const char* dir) try {
  // With the slash, the kernel insists on a folder.
  const std::string folder = *dir == '\0' ? "" : std::string(dir) + '/';
  if (folder != job.tabFolder + '/') files::statusOf(-1, folder);
  job.cwd = folder == job.tabFolder + '/'
                ? job.tabFolder
                : asText(files::ask({.operation = files::Operation::REALPATH, .path = folder}).data);
  return 0;
} catch (const files::Error& error) {
  return toStatus(error.failure);
}

BULKHEAD_REPLACES int uv_getrusage(uv_rusage_t* rusage) {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  *rusage = {};
  rusage->ru_utime = {.tv_sec = time.tv_sec, .tv_usec = time.tv_nsec / 1000};
  rusage->ru_maxrss = bytesInUse() / kKiB;
  return 0;
}

BULKHEAD_REPLACES int uv_getrusage_thread(uv_rusage_t* rusage) { return uv_getrusage(rusage); }

BULKHEAD_REPLACES int uv_os_getpriority(uv_pid_t /*pid*/, int* priority) {
  *priority = 0;
  return 0;
}

BULKHEAD_REPLACES int uv_os_setpriority(uv_pid_t /*pid*/, int /*priority*/) { return UV_EPERM; }

// No signal reaches a script, so its listeners only ever hear of `process.kill`.

BULKHEAD_REPLACES int uv_signal_start(uv_signal_t* /*handle*/, uv_signal_cb /*signal_cb*/, int signum) {
  return signum == SIGKILL || signum == SIGSTOP ? UV_EINVAL : 0;
}

BULKHEAD_REPLACES int uv_spawn(uv_loop_t* loop, uv_process_t* handle, const uv_process_options_t* /*options*/) {
  // Its caller closes the handle whatever happens, so it has to be one.
  static_assert(sizeof(uv_idle_t) <= sizeof *handle);
  uv_idle_init(loop, reinterpret_cast<uv_idle_t*>(handle));
  return UV_EACCES;
}

}  // namespace bulkhead::js::seam
