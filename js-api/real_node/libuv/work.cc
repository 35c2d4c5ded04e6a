// What Node.js would run on other threads, such as hashing and compressing, runs on the loop's own.
#include "js-api/real_node/libuv/work.h"

#include "js-api/real_node/libuv/fibers.h"
#include "js-api/real_node/libuv/seam.h"

namespace bulkhead::js::seam {
namespace {

using namespace std::chrono_literals;

/** However much work waits, timers and sockets get their turn this often. */
constexpr auto kSlice = 1ms;

FiberPool pool(kMostWorkAtOnce);
std::deque<FiberPool::Job> waiting;

void workForASlice() {
  const auto end = Clock::now() + kSlice;
  do {
    pool.submit(std::move(waiting.front()));
    waiting.pop_front();
  } while (!waiting.empty() && Clock::now() < end);
  if (!waiting.empty()) job.realm->io.post(Io::Phase::kPoll, workForASlice);
}

}  // namespace

bool isInWork() { return FiberPool::current() == &pool; }

BULKHEAD_REPLACES int uv_queue_work(uv_loop_t* loop, uv_work_t* req, uv_work_cb work_cb,
                                    uv_after_work_cb after_work_cb) {
  req->type = UV_WORK;
  req->loop = loop;
  if (waiting.empty()) job.realm->io.post(Io::Phase::kPoll, workForASlice);
  waiting.push_back({.work = [=] { work_cb(req); },
                     .then =
                         [=, pending = Pending()] {
                           pending.finish([=, failure = latestFailure()] {
                             toStatus(failure);
                             after_work_cb(req, 0);
                           });
                         }});
  return 0;
}

BULKHEAD_REPLACES int uv_cancel(uv_req_t* /*req*/) { return UV_EBUSY; }

/** Node.js starts one by itself only to read the root certificates ahead of time. */
BULKHEAD_REPLACES int uv_thread_create(uv_thread_t* /*tid*/, uv_thread_cb entry, void* arg) {
  entry(arg);
  return 0;
}

BULKHEAD_REPLACES int uv_thread_join(uv_thread_t* /*tid*/) { return 0; }

}  // namespace bulkhead::js::seam
