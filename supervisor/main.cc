#include <fcntl.h>
#include <unistd.h>

#include "supervisor/front/cli/doctor.h"
#include "supervisor/front/cli/options.h"
#include "supervisor/front/cli/run.h"
#include "supervisor/front/cli/serve.h"
#include "supervisor/front/cli/watch.h"

namespace {

/** If stdout were closed, its number would go to a socket, and a script's output with it. */
void fillStandardDescriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace bulkhead;
  fillStandardDescriptors();
  const Command command = parseCommandLine({argv + 1, argv + argc});
  if (const auto* scripts = std::get_if<RunCommand>(&command)) return run(*scripts);
  if (const auto* server = std::get_if<ServeCommand>(&command)) return serve(*server);
  if (const auto* watch = std::get_if<TopCommand>(&command)) return top(*watch);
  if (const auto* list = std::get_if<PsCommand>(&command)) return ps(*list);
  if (const auto* victims = std::get_if<KillCommand>(&command)) return kill(*victims);
  if (std::holds_alternative<DoctorCommand>(command)) return doctor();
  return std::get<Exit>(command).status;
} catch (const std::exception& error) {
  bulkhead::complain(error.what());
  return bulkhead::kNothingRan;
}
