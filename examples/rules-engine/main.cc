// Screens payments with rules that other people wrote: `rules-engine RULE_FOLDER < payments.txt`.
#include <bulkhead/bulkhead.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <list>
#include <set>
#include <sstream>

namespace {

namespace fs = std::filesystem;
using bulkhead::Value;

/** What every rule can use. It runs once, however many rules there are. */
constexpr const char* kPrelude = R"(
  const money = new Intl.NumberFormat("en", { style: "currency", currency: "EUR" }).format;
  const deny = (why) => ({ deny: String(why) });
)";

constexpr int kMostStops = 2;

/** What each customer has paid so far. Rules see it only through `host.history`. */
using Ledger = std::map<std::string, Value::Array>;

/** One rule in a sandbox of its own, so that it can keep state, and can harm no other. */
class Rule {
 public:
  Rule(const fs::path& file, bulkhead::Template& prelude, const Ledger& ledger)
      : name_(file.filename()), prelude_(prelude), ledger_(ledger) {
    source_ = (std::stringstream() << std::ifstream(file).rdbuf()).str();
  }

  /** Why the payment is denied, if it is. A rule that fails denies nothing. */
  std::optional<std::string> check(const Value& payment) {
    if (stops_ == kMostStops) return std::nullopt;
    try {
      if (!sandbox_) start();
      const Value verdict = sandbox_->call("check", {payment});
      if (!verdict.isUndefined()) return name_ + ": " + verdict["deny"].asString();
    } catch (const bulkhead::SandboxError& error) {
      if (error.isRuntimeGone()) throw;
      report(error);
    } catch (const std::invalid_argument& error) {
      std::cerr << name_ << " gave no verdict: " << error.what() << '\n';
    }
    return std::nullopt;
  }

 private:
  void start() {
    const auto history = [this](const bulkhead::Arguments& arguments) -> Value {
      const auto* customer = arguments.empty() ? nullptr : arguments[0].getIf<std::string>();
      if (customer == nullptr) throw bulkhead::HostError("history takes a customer's name", "TypeError");
      const auto found = ledger_.find(*customer);
      return found == ledger_.end() ? Value::Array{} : found->second;
    };
    bulkhead::Sandbox fresh = prelude_.spawn({
        .limits = {.cpuMs = 100, .memoryMb = 32},
        .host = {{"history", history}},
        .onLog = [this](std::string_view, std::string_view text) { std::cerr << name_ << " says: " << text << '\n'; },
        .name = name_,
    });
    fresh.load(source_, {.filename = name_});
    sandbox_ = std::move(fresh);
  }

  void report(const bulkhead::SandboxError& error) {
    if (sandbox_ && !sandbox_->isClosed()) {
      std::cerr << name_ << " threw " << error.name() << ": " << error.what() << '\n';
      return;
    }
    // It starts afresh for the next payment.
    sandbox_.reset();
    std::cerr << name_ << " was stopped (" << toString(error.reason()) << ")"
              << (++stops_ == kMostStops ? ", and is now off\n" : "\n");
  }

  std::string name_;
  std::string source_;
  bulkhead::Template& prelude_;
  const Ledger& ledger_;
  std::optional<bulkhead::Sandbox> sandbox_;
  int stops_ = 0;
};

void screen(const fs::path& folder) {
  auto runtime = bulkhead::Runtime::start();
  auto prelude = runtime.makeTemplate({.setup = kPrelude});
  Ledger ledger;
  // A list, since each rule's host functions point to it.
  std::list<Rule> rules;
  for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(folder), {})) {
    rules.emplace_back(file, prelude, ledger);
  }

  std::string customer;
  std::string country;
  for (double amount = 0; std::cin >> customer >> amount >> country;) {
    const Value payment = Value::Object{{"customer", customer}, {"amount", amount}, {"country", country}};
    std::optional<std::string> denial;
    for (auto rule = rules.begin(); rule != rules.end() && !denial; ++rule) denial = rule->check(payment);
    if (!denial) ledger[customer].push_back(payment);
    std::cout << customer << ' ' << amount << ": " << (denial ? "denied by " + *denial : "accepted") << '\n';
  }
  if (!std::cin.eof()) throw std::runtime_error("each payment must be a line of CUSTOMER AMOUNT COUNTRY");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: rules-engine RULE_FOLDER < PAYMENTS");
  screen(argv[1]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
