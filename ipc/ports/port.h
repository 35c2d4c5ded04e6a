#pragma once

#include <list>
#include <optional>
#include <string>
#include <variant>

#include "ipc/base/ring.h"
#include "ipc/ports/shared_memory.h"

namespace bulkhead::ipc {

class Port;
class Ports;

struct Attachments {
  std::vector<std::unique_ptr<Port>> ports;
  std::vector<MemoryRef> memory;
};

struct Message {
  /** Empty if the message could not be read. */
  kj::Array<const uint8_t> clone;
  Attachments attachments;
  /**
   * A large clone is left in shared memory, where a hostile sender could change it while it is read.
   * Such a message must be dropped before its port is used again.
   */
  bool isVolatile = false;
};

/** The peer is gone. The fields are filled in only if it was a worker. */
struct Closed {
  std::string reason;
  std::string complaint;
  double cpuMs = 0;
  double wallMs = 0;
  uint64_t peakBytes = 0;
  bool isAccident = false;
};

using Delivery = std::variant<Message, Closed>;

/**
 * One end of a channel, as the context that holds it sees it. Destroying it closes it.
 *
 * A channel starts as two queues inside one context. It moves to the supervisor when an end is sent
 * away, and a writer that keeps it busy opens a lane past the supervisor.
 */
class Port {
 public:
  explicit Port(Ports& ports) : ports_(ports) {}
  ~Port();
  KJ_DISALLOW_COPY_AND_MOVE(Port);

  /** Once this returns the message outlives the process. Throws std::runtime_error, before taking anything. */
  void post(Bytes clone, Attachments&& attachments = {});

  /**
   * The same in two steps, for a caller that must not give up its attachments unless the post will
   * succeed: `stage` does all that can fail.
   */
  MemoryRef stage(Bytes clone);
  void post(Bytes clone, MemoryRef staged, Attachments&& attachments);

  /** Fetches messages without delivering them yet. */
  void prefetch();

  /** From now on `Ports::nextReady` offers this port whenever it may have something. */
  void start();

  /** The same, but only for `Closed`, and once no message is ahead of it. */
  void watchForClose();

  std::optional<Delivery> take();

  /** The next message, if its `post` returned before this call, though it may not have arrived yet. */
  std::optional<Message> takeNow();

  /** Undoes `start`. */
  void stop();

  /** Drops all messages from now on, leaving only `Closed`. */
  void discardMessages() { discarding_ = true; }

  /** Whether a script listens: then a message from elsewhere is something to wait for. */
  void setListening(bool listening);

  /** Undoes `start` and all the rest, for a port that is about to be sent. */
  void detach();

  /** For a port that the supervisor knows. */
  PortId id() const { return std::get<Remote>(peer_).id; }

  bool isEntangledWith(const Port& other) const;

  /** For whoever delivers this port's messages. */
  void* owner = nullptr;

 private:
  friend class Ports;

  struct Gone {};
  struct Local {
    Port* peer;
  };
  struct OutLane {
    MemoryRef memory;
    RingWriter ring;
  };
  struct Remote {
    PortId id;
    bool mayOpenLanes = true;
    bool reading = false;
    /** Messages without attachments since the last one with. */
    unsigned run = 0;
    std::optional<OutLane> lane{};
  };

  struct Stored {
    Message message;
    /** Holds the clone instead, if that is large. */
    MemoryRef spilled;
    /** Its place among all that were posted between two ports of this context. Zero for the rest. */
    uint64_t turn = 0;
  };
  struct InLane {
    MemoryRef memory;
    std::optional<RingReader> ring{};
  };
  struct LaneEnd {};
  using Entry = std::variant<Stored, InLane, LaneEnd, Closed>;

  bool postOnLane(Remote& remote, Bytes clone);
  void postByCall(Remote& remote, Bytes clone, const MemoryRef& spilled, Attachments& attachments);
  void endLane();

  void append(Entry entry);
  void accept(capnp::List<wire::Entry>::Reader entries);
  std::optional<Message> takeFrame(InLane& lane);
  void popEntry();
  void countOut(const Entry& entry);
  InLane* openLaneAtFront();

  void becomeRemote();
  void stopReading();
  void returnBacklog();
  /** Leaves the port to the supervisor, in whose care it is from the next call on. */
  PortId surrender();
  static void prepareToLeave(std::vector<std::unique_ptr<Port>>& leaving);
  static void describe(wire::Message::Builder out, Bytes clone, const MemoryRef& spilled, Attachments& attachments);

  void updateHold();

  Ports& ports_;
  std::variant<Gone, Local, Remote> peer_;
  std::list<Entry> inbox_;
  std::optional<std::list<Port*>::iterator> readyPlace_;
  /** Its key in `Ports::turns_`, or zero. */
  uint64_t turn_ = 0;
  bool started_ = false;
  bool watching_ = false;
  bool discarding_ = false;
  bool listening_ = false;
  bool holding_ = false;
  /** `Closed` has reached the inbox. */
  bool peerClosed_ = false;
};

}  // namespace bulkhead::ipc
