#pragma once

#include "js-api/realm.h"

// Most of what a fresh fork spends on its first message is page faults, and first-time work in V8 and
// the dynamic loader. So the start of a worker is played through beforehand.
namespace bulkhead {

/** With fewer, V8 still has lazy work left. With more, it adds feedback that each fork would write to. */
constexpr int kRehearsalsBeforeForks = 3;

/** For a spare: takes the faults now, while nobody is waiting. */
void rehearse(js::Realm& realm);

/** For the zygote: does the first-time work once, for all its later forks, which then also write fewer pages. */
void rehearseWithoutSupervisor(js::Realm& realm);

/** For the zygote: loads the modules by which scripts read their input, which is most of a short script's time. */
void prepareForReaders(js::Realm& realm);

/** The work of both for Node.js, where it takes so long that it is done in steps. False after the last. */
bool warmUpNode(js::Realm& realm);

/**
 * For a template with a set-up: the first use of `Intl` reads ICU's tables for some 10 ms, which would be
 * most of a short sandbox's time, and date libraries all use it. What that leaves adds 4% to each fork.
 */
void rehearseIntl(js::Realm& realm);

}  // namespace bulkhead
