#include "supervisor/front/inspector/guards.h"

#include <kj/io.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "supervisor/services/net/sockets.h"

namespace bulkhead {

/** https://man7.org/linux/man-pages/man7/sock_diag.7.html */
Visitor identifyCaller(int socket) {
  sockaddr_in ours{};
  sockaddr_in theirs{};
  socklen_t size = sizeof ours;
  if (getsockname(socket, reinterpret_cast<sockaddr*>(&ours), &size) < 0 ||
      getpeername(socket, reinterpret_cast<sockaddr*>(&theirs), &size) < 0) {
    return Visitor::kStranger;
  }
  struct {
    nlmsghdr header;
    inet_diag_req_v2 request;
  } question{};
  question.header.nlmsg_len = sizeof question;
  question.header.nlmsg_type = SOCK_DIAG_BY_FAMILY;
  question.header.nlmsg_flags = NLM_F_REQUEST;
  question.request.sdiag_family = AF_INET;
  question.request.sdiag_protocol = IPPROTO_TCP;
  question.request.idiag_ext = 1 << (INET_DIAG_TOS - 1);
  question.request.id = {.idiag_sport = theirs.sin_port,
                         .idiag_dport = ours.sin_port,
                         .idiag_src = {theirs.sin_addr.s_addr},
                         .idiag_dst = {ours.sin_addr.s_addr},
                         .idiag_if = 0,
                         .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
  struct {
    nlmsghdr header;
    inet_diag_msg found;
    std::array<uint8_t, 1024> attributes;
  } answer{};
  // The kernel answers inside `send`.
  const kj::AutoCloseFd kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG));
  send(kernel, &question, sizeof question, 0);
  ssize_t left = recv(kernel, &answer, sizeof answer, 0) - ssize_t{NLMSG_LENGTH(sizeof answer.found)};
  if (left < 0 || answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) return Visitor::kStranger;
  // A socket that was closed has no owner, and shows as root's. Failing that, the lookup may find a listener.
  if (answer.found.idiag_inode == 0 || answer.found.id.idiag_dport != ours.sin_port) return Visitor::kStranger;

  for (auto* item = reinterpret_cast<rtattr*>(answer.attributes.data()); RTA_OK(item, left);
       item = RTA_NEXT(item, left)) {
    if (item->rta_type == INET_DIAG_TOS && *static_cast<uint8_t*>(RTA_DATA(item)) == kScriptMark)
      return Visitor::kScript;
  }
  return answer.found.idiag_uid == geteuid() || answer.found.idiag_uid == 0 ? Visitor::kUser : Visitor::kStranger;
}

bool isLoopbackHost(std::string_view host) {
  constexpr auto kNames = std::to_array<std::string_view>({"127.0.0.1", "localhost", "[::1]"});
  const size_t beforePort = host.find_last_not_of("0123456789");
  if (beforePort != std::string_view::npos && host[beforePort] == ':') host = host.substr(0, beforePort);
  return std::ranges::contains(kNames, host);
}

bool isDevToolsOrigin(std::string_view origin) { return origin == "devtools://devtools"; }

}  // namespace bulkhead
