#include "worker/script_job.h"

#include "js-api/global/job.h"
#include "js-api/hosted/guest.h"
#include "js-api/trace/recorder.h"

namespace bulkhead {

void runScript(ContextProcess& process, JobAnswer answer, std::vector<kj::AutoCloseFd> channel) {
  js::Realm& realm = process.realm();
  process.vitals().pulse.wake();
  if (answer.getJob().getIsTraced()) js::Recorder::install(realm);
  if (answer.getJob().getIsInspected()) process.setAgent(Agent::create(realm, answer.getJob()));
  std::unique_ptr<js::Guest> guest;
  if (!channel.empty()) {
    guest = std::make_unique<js::Guest>(realm);
    process.setGuest(*guest);
    guest->connect({ipc::Channel::Side::kSandbox, channel.at(0), kj::mv(channel.at(1))}, answer.getJob());
    guest->awaitConfiguration();
  } else if (answer.getJob().getSharesModules() || answer.getJob().getSharesFetch()) {
    const v8::HandleScope scope(realm.isolate());
    js::joinHost(realm, answer.getJob());
  }
  js::startJob(realm, kj::mv(answer));
  process.eventLoop().run();
  realm.finish();
}

}  // namespace bulkhead
