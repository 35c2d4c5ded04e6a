#include "worker/life.h"

#include "worker/rehearsal.h"
#include "worker/sandbox_job.h"
#include "worker/script_job.h"
#include "worker/seal/seal.h"

namespace bulkhead {

void live(Engine& engine, Birth birth) {
  ContextProcess process(engine, std::move(birth));
  std::unique_ptr<SandboxJob> sandboxJob;
  // Each fork of a template starts here again.
  while (true) {
    if (process.kind() != ipc::ForkKind::kTemplate) seal::sealContext();
    if (process.kind() == ipc::ForkKind::kSpare) sandboxJob ? sandboxJob->rehearse() : rehearse(engine.realm());
    {
      auto [answer, channel] = process.awaitJob();
      if (answer.getJob().getRole() < wire::Role::SANDBOX) runScript(process, kj::mv(answer), kj::mv(channel));
      if (!sandboxJob) sandboxJob = std::make_unique<SandboxJob>(process);
      sandboxJob->connect(answer.getJob(), kj::mv(channel));
    }
    sandboxJob->serve();
  }
}

}  // namespace bulkhead
