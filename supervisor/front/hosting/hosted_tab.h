#pragma once

#include <list>

#include "supervisor/front/hosting/client.h"
#include "supervisor/tabs/driver.h"

namespace bulkhead {

/** A tab that a client has asked for: it waits for its turn, runs, and is reported. By itself it is a program. */
class HostedTab : OutputSink, protected Driver {
 public:
  HostedTab(Client& client, uint32_t id, Tab::Spec spec, bool hasChannel);
  ~HostedTab() noexcept override;
  KJ_DISALLOW_COPY_AND_MOVE(HostedTab);

  /** Its turn has come. */
  void start();
  virtual void stop(Reason reason, std::string error);
  /** The client has gone, and hears no more. */
  void abandon();

  /** Sends all output so far, and then the usage. */
  void sendUsage();
  /** Halts the workers, or lets them go on. */
  void setResting(bool resting) {
    if (tab_) tab_->setResting(resting);
  }

  void watchCall() {
    if (tab_) tab_->root().timeMeter().look();
  }
  void checkCalls();
  void serveFile(wire::Request::File::Reader request, const ClientSocket::Descriptors& descriptors);

  virtual bool isTemplate() const { return false; }

 protected:
  /** Null until its turn has come, and once it has ended. */
  Tab* tab() const { return tab_.get(); }
  Supervisor& supervisor() const;

  /** Does nothing once the client has been told of the end, or has gone. */
  void send(const Client::Fill& fill, ClientSocket::Descriptors descriptors = {});
  void sendEnd(const Outcome& outcome);
  /** With its usage so far. */
  Outcome outcomeSoFar() const;

  virtual void onEnd(const Outcome& outcome);
  /** Lets go of the tab, which has ended. */
  void dropTab();

  kj::Promise<Forked> takeProcess(Context& context) final;
  virtual kj::Promise<Forked> fork(Context& context) { return Driver::takeProcess(context); }
  void onRunning() override;
  void completeJob(const Context& context, Caller& caller, uint64_t receipt,
                   wire::Supervisor::ReadyResults::Builder answer) override;
  virtual void onCpuTick();
  /** Whether the result of the tab has its files. */
  virtual bool isProgram() const { return true; }

  const std::shared_ptr<ipc::CallSlot> slot_;
  /** The host times calls by the board's `ownClock`. */
  bool showsClock_ = false;

 private:
  friend class Hosting;

  void openChannel();
  void showClock();
  void showMemory();

  void write(ipc::Stream stream, std::string_view text) override;
  bool isFull() override { return client_ != nullptr && client_->socket().isFull(); }
  kj::Promise<void> whenRoom() override { return client_->socket().whenRoom(); }

  Hosting& hosting_;
  Client* client_;
  uint32_t id_;
  Tab::Spec spec_;
  const std::shared_ptr<files::MemoryFolder> folder_;
  const bool hasChannel_;
  /** The context's end and the host's, until each is handed over. */
  std::array<kj::AutoCloseFd, 2> channel_;
  ClientSocket::Descriptors hostChannel_;
  /** Set while it waits for its turn. */
  std::optional<std::list<HostedTab*>::iterator> placeInQueue_;
  std::unique_ptr<Tab> tab_;
  /** Each waits for the one before. */
  kj::Promise<void> usages_ = kj::READY_NOW;
};

}  // namespace bulkhead
