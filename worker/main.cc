#include "worker/interrupts.h"
#include "worker/life.h"
#include "worker/rehearsal.h"
#include "worker/seal/doctor.h"

// An exception here is a broken invariant, and aborts the process that broke it.
// NOLINTNEXTLINE(bugprone-exception-escape)
int main(int argc, char** argv) {
  using namespace bulkhead;
  if (argc == 2 && argv[1] == std::string_view("doctor")) return seal::doctor();

  dieWithSupervisor();
  Engine engine;
  interrupts::install(engine.isolate());

  live(engine, serveForks(becomeZygote(), {.atOnce = [&] { rehearseWithoutSupervisor(engine.realm()); },
                                           .forReaders = [&] { prepareForReaders(engine.realm()); }}));
}
