#pragma once

#include <list>
#include <optional>
#include <string>
#include <variant>

#include "ipc/ports/lane.h"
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
  void post(const Parts& clone, Attachments&& attachments = {});

  /**
   * The same in two steps, for a caller that must not give up its attachments unless the post will
   * succeed: `stage` does all that can fail.
   */
  MemoryRef stage(const Parts& clone);
  void post(const Parts& clone, MemoryRef staged, Attachments&& attachments);

  /** Fetches messages without delivering them yet. */
  void prefetch();

  /** From now on `Ports::nextReady` offers this port whenever it may have something. */
  void start();

  /** The same, but only for `Closed`, and once no message is ahead of it. */
  void watchForClose();

  /** The next message or `Closed`, whether or not the port has been started. */
  std::optional<Delivery> take() { return take(true); }
  /** For a port that `Ports::nextReady` has offered: what `start` or `watchForClose` have asked for. */
  std::optional<Delivery> takeWanted() { return take(started_); }

  // A quicker way for those that come from another context, and so need not keep their turn among other ports'.

  /** About how many such messages are next. */
  size_t countWaiting();
  /** Copies the next one's clone into `room`, if it fits and has no attachments. Otherwise gives no bytes. */
  Bytes peekPlain(MutableBytes room);
  /** Takes that message. */
  void dropPeeked();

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

  /** What a port that the supervisor knows is for. Only the end of a plain channel can move. */
  enum class Use : uint8_t { kChannel, kWorker, kBroadcast };

  /** For whoever delivers this port's messages. */
  void* owner = nullptr;

 private:
  friend class Ports;
  friend class SpareChannels;

  struct Gone {};
  struct Local {
    Port* peer;
  };
  struct OutLane {
    void wakeReader();

    MemoryRef memory;
    RingWriter ring;
  };
  /** See `SpareChannels`. */
  struct Lease {
    PortId carrier;
    /** The one that this end writes. The borrower's is the spare's name. */
    MemoryId lane;
    bool isLender;
    std::shared_ptr<void> share;
  };
  struct Remote {
    PortId id;
    Use use = Use::kChannel;
    bool reading = false;
    /** Messages without attachments since the last one with. */
    unsigned run = 0;
    /** Those that a spare could have stood in for. */
    unsigned portsSent = 0;
    std::optional<OutLane> lane{};
    std::optional<Lease> lease{};
  };

  struct Stored {
    Message message;
    /** Holds the clone instead, if that is large. */
    MemoryRef spilled;
    /** Its place among all that were posted between two ports of this context. Zero for the rest. */
    uint64_t turn = 0;
    Note spare = 0;
  };
  struct InLane {
    MemoryRef memory;
    std::shared_ptr<RingReader> ring{};
  };
  struct LaneEnd {};
  using Entry = std::variant<Stored, InLane, LaneEnd, Closed>;

  Remote& remote() { return std::get<Remote>(peer_); }

  bool postOnLane(const Parts& clone, Note spare = 0);
  bool postOnBroadcastLane(const Parts& clone);
  void postByCall(const Parts& clone, const MemoryRef& spilled, Attachments& attachments, Note spare);
  /** False if there is none to be had. */
  bool openLane(size_t bytes);
  void endLane();
  /** Whether the peer has closed, although the supervisor would still queue messages for it. */
  bool isPeerDone();

  void read();
  void append(Entry entry);
  void accept(capnp::List<wire::Entry>::Reader entries);
  std::optional<Delivery> take(bool messagesToo);
  std::optional<Message> takeStored(Stored& stored);
  Message takeFrame(InLane& lane);
  std::optional<Delivery> takeClosingFrame(InLane& lane);
  void attachSpare(Message& message, Note name);
  void popEntry();
  void countOut(const Entry& entry);
  bool hasOnlyALane() const { return inbox_.size() == 1 && std::holds_alternative<InLane>(inbox_.front()); }
  InLane* openLaneAtFront();
  void open(InLane& lane);
  void tryOpenLaneAtFront();
  void expectReply();
  std::nullopt_t lookAway();

  /** Takes the channel of `other`, which is left closed. */
  void takeOver(Port& other);
  void rewindLanes();
  void becomeRemote();
  void stopReading();
  void returnBacklog();
  /** Leaves the port to the supervisor, in whose care it is from the next call on. */
  PortId surrender();
  static void prepareToLeave(std::vector<std::unique_ptr<Port>>& leaving);
  static void describe(wire::Message::Builder out, const Parts& clone, const MemoryRef& spilled,
                       Attachments& attachments);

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
  /** `Closed` has reached the inbox, or been taken from a lane. */
  bool peerClosed_ = false;
  /** The supervisor says it again once a peer that said it in a lane lets go of the channel. */
  bool closeTaken_ = false;
};

}  // namespace bulkhead::ipc
