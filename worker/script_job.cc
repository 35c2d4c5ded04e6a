#include "worker/script_job.h"

#include "js-api/global/job.h"
#include "js-api/trace/recorder.h"

namespace bulkhead {

void runScript(ContextProcess& process, JobAnswer answer) {
  js::Realm& realm = process.realm();
  process.vitals().pulse.wake();
  if (answer.getJob().getIsTraced()) js::Recorder::install(realm);
  if (answer.getJob().getIsInspected()) process.setAgent(Agent::create(realm, answer.getJob()));
  js::startJob(realm, kj::mv(answer));
  process.eventLoop().run();
  realm.finish();
}

}  // namespace bulkhead
