#include "supervisor/front/monitor/watcher.h"

#include <capnp/serialize.h>
#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <charconv>
#include <ranges>
#include <utility>

#include "ipc/base/bytes.h"
#include "ipc/base/packet_socket.h"
#include "ipc/base/unix_socket.h"
#include "ipc/monitor/monitor.capnp.h"
#include "supervisor/base/terminal.h"
#include "supervisor/front/monitor/sockets.h"

namespace bulkhead::monitor {
namespace {

using wire::monitor::Answer;
using wire::monitor::Question;

std::string toString(capnp::Data::Reader data) { return {data.begin(), data.end()}; }

/** False if nothing came in time. */
bool waitForAny(std::span<pollfd> sockets, Duration wait) {
  const auto milliseconds = static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(wait).count());
  return poll(sockets.data(), sockets.size(), milliseconds) != 0;
}

/** A connection to one supervisor. Throws std::system_error. */
struct Line {
  explicit Line(const std::string& tag) : socket(connectToSupervisor(tag), kMaxPacketBytes) {
    const auto peer = ipc::peerOf(socket.descriptor());
    if (!peer) throw std::system_error(EACCES, std::generic_category());
    pid = *peer;
  }

  void ask(uint64_t context, const std::function<void(Question::Builder)>& fill) {
    capnp::MallocMessageBuilder message;
    auto question = message.initRoot<Question>();
    question.setContext(context);
    fill(question);
    socket.send(capnp::messageToFlatArray(message));
  }

  pollfd interest() const { return {.fd = socket.descriptor(), .events = POLLIN, .revents = 0}; }

  ipc::PacketSocket socket;
  pid_t pid = 0;
};

/** Whether the failure means that there is no such supervisor of this user's, or no more. */
bool meansAbsent(const std::system_error& error) {
  return std::ranges::contains(std::array{ENOENT, ECONNREFUSED, ECONNRESET, EPIPE, EACCES}, error.code().value());
}

std::string silenceOf(const std::string& tag, pid_t pid) {
  return fmt::format("the supervisor {}{} does not answer; it may be suspended", tag,
                     pid != 0 ? fmt::format(" (process {})", pid) : "");
}

/** Calls `use` with the answer to one question about one context. */
void askAbout(std::string_view id, const std::function<void(Question::Builder)>& fill,
              const std::function<void(Answer::Reader)>& use) {
  const std::string tag(id.substr(0, id.find('-')));
  const std::string_view digits = id.substr(std::min(tag.size() + 1, id.size()));
  uint64_t number = 0;
  std::from_chars(std::to_address(digits.begin()), std::to_address(digits.end()), number);
  if (!isTag(tag) || digits != std::to_string(number)) throw std::runtime_error(noSuchContext(id));
  try {
    Line line(tag);
    line.ask(number, fill);
    std::optional<ipc::PacketSocket::Received> packet;
    for (pollfd interest = line.interest(); !packet; packet = line.socket.receive()) {
      if (!waitForAny({&interest, 1}, kLongestSilence)) throw std::runtime_error(silenceOf(tag, line.pid));
    }
    if (packet->message->getRoot<Answer>().isNoSuchContext()) throw std::runtime_error(noSuchContext(id));
    use(packet->message->getRoot<Answer>());
  } catch (const std::system_error& error) {
    if (meansAbsent(error)) throw std::runtime_error(noSuchContext(id));
    throw std::runtime_error(fmt::format("cannot reach the supervisor {}: {}", tag, error.what()));
  } catch (const kj::Exception&) {
    throw std::runtime_error(fmt::format("the supervisor {} gave a malformed answer", tag));
  }
}

void addWorkersMemory(std::vector<Sighting>& contexts) {
  const auto owners = findOwners(contexts);
  for (size_t i = contexts.size(); i-- > 0;) {
    if (owners[i]) contexts[*owners[i]].bytes += contexts[i].bytes;
  }
}

}  // namespace

/** One supervisor's list of contexts, which comes a page at a time. */
class Watcher::Source {
 public:
  explicit Source(std::string tag) : tag_(std::move(tag)) {}

  void startListing() {
    if (isListing_) return;
    attempt([this] {
      if (!line_) line_.emplace(tag_);
      failure_.clear();
      askFrom(0);
    });
  }

  bool isListing() const { return isListing_; }
  pollfd interest() const { return line_->interest(); }

  void receive() {
    attempt([this] {
      auto packet = line_->socket.receive();
      if (!packet) return;
      const auto answer = packet->message->getRoot<Answer>();
      if (!answer.isPage()) throw std::system_error(EPROTO, std::generic_category());
      for (const auto context : answer.getPage().getContexts()) partial_.push_back(toSighting(context));
      if (const uint64_t next = answer.getPage().getNext()) return askFrom(next);
      contexts_ = std::exchange(partial_, {});
      isListing_ = false;
    });
  }

  void addTo(Census& census) const {
    if (!line_ && failure_.empty()) return;
    census.supervisors++;
    const bool isSilent = isListing_ && Clock::now() - askedAt_ >= kLongestSilence;
    if (isSilent) census.warnings.push_back(silenceOf(tag_, line_->pid));
    if (!failure_.empty()) census.warnings.push_back(fmt::format("cannot reach the supervisor {}: {}", tag_, failure_));
    for (const Sighting& context : contexts_) census.contexts.emplace_back(context).isStale = isSilent;
  }

 private:
  void attempt(const std::function<void()>& step) {
    try {
      return step();
    } catch (const std::system_error& error) {
      failure_ = meansAbsent(error) ? "" : error.what();
    } catch (const kj::Exception&) {
      failure_ = "it gave a malformed answer";
    }
    line_.reset();
    isListing_ = false;
    contexts_.clear();
    partial_.clear();
  }

  void askFrom(uint64_t first) {
    line_->ask(first, [](Question::Builder question) { question.setList(); });
    isListing_ = true;
    askedAt_ = Clock::now();
  }

  Sighting toSighting(wire::monitor::Context::Reader context) const {
    const auto idOf = [this](uint64_t number) { return number != 0 ? fmt::format("{}-{}", tag_, number) : ""; };
    return {.id = idOf(context.getNumber()),
            .parent = idOf(context.getOwner()),
            .name = toString(context.getName()),
            .script = toString(context.getScript()),
            .state = context.getState(),
            .lasted = Duration(context.getLasted()),
            .cpu = Duration(context.getCpu()),
            .wall = Duration(context.getWall()),
            .loopDelay = Duration(context.getLoopDelay()),
            .ownBytes = context.getBytes(),
            .bytes = context.getBytes(),
            .limitBytes = context.getLimitBytes() > 0 ? std::optional(context.getLimitBytes()) : std::nullopt,
            .unreadMessages = context.getUnreadMessages(),
            .pid = context.getPid(),
            .supervisorPid = line_->pid};
  }

  std::string tag_;
  std::optional<Line> line_;
  std::string failure_;
  bool isListing_ = false;
  Clock::time_point askedAt_;
  std::vector<Sighting> contexts_;
  std::vector<Sighting> partial_;
};

Watcher::Watcher() = default;

Watcher::~Watcher() = default;

Census Watcher::takeCensus(Duration wait) {
  auto known = std::exchange(sources_, {});
  for (const std::string& tag : findSupervisors()) {
    auto& source = sources_[tag] = known.contains(tag) ? std::move(known[tag]) : std::make_unique<Source>(tag);
    source->startListing();
  }
  while (true) {
    std::vector<Source*> listing;
    std::vector<pollfd> sockets;
    for (const auto& [tag, source] : sources_) {
      if (!source->isListing()) continue;
      listing.push_back(source.get());
      sockets.push_back(source->interest());
    }
    if (listing.empty() || !waitForAny(sockets, wait)) break;
    for (size_t i = 0; i < listing.size(); i++) {
      if (sockets[i].revents != 0) listing[i]->receive();
    }
  }
  Census census;
  for (const auto& [tag, source] : sources_) source->addTo(census);
  addWorkersMemory(census.contexts);
  return census;
}

std::string noSuchContext(std::string_view id) {
  return fmt::format("no running context has the ID \"{}\"; `bulkhead ps` lists them", escapeName(id));
}

void killContext(std::string_view id, const char* command) {
  askAbout(id, [&](Question::Builder question) { question.setKill(command); }, [](Answer::Reader /*killed*/) {});
}

Stack stackOf(std::string_view id) {
  Stack frames;
  const auto split = [&](Answer::Reader answer) {
    if (!answer.isStack()) return;
    frames.emplace();
    const std::string stack = toString(answer.getStack());
    for (const auto part : std::views::split(stack, '\n')) {
      const std::string_view line(part);
      if (const size_t start = line.find_first_not_of(' '); start != std::string_view::npos) {
        frames->emplace_back(line.substr(start));
      }
    }
  };
  askAbout(id, [](Question::Builder question) { question.setStack(); }, split);
  return frames;
}

std::vector<std::string> describeStack(const Stack& stack) {
  if (!stack) return {"(it cannot be interrupted where it is)"};
  if (stack->empty()) return {"(no script is running)"};
  return *stack | std::views::transform(escapeName) | std::ranges::to<std::vector>();
}

}  // namespace bulkhead::monitor
