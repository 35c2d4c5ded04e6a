// What `bulkhead top` becomes on a terminal. Its one argument is the filter.
#include <unistd.h>

#include <ftxui/component/component.hpp>
#include <ftxui/component/loop.hpp>
#include <ftxui/component/screen_interactive.hpp>
#include <iostream>

#include "top/dashboard.h"

int main(int argc, char** argv) try {
  using namespace std::chrono_literals;
  using ftxui::Event;
  bulkhead::top::Dashboard dashboard(argc > 1 ? argv[1] : "");
  auto screen = ftxui::ScreenInteractive::Fullscreen();
  // So that the terminal's own selection can copy an ID or a stack.
  screen.TrackMouse(false);
  const auto onEvent = [&](const Event& event) {
    if (event != Event::Custom) dashboard.onKey(event);
    return false;
  };
  ftxui::Loop loop(&screen, ftxui::Renderer([&] { return dashboard.draw(); }) | ftxui::CatchEvent(onEvent));
  // A terminal that has hung up is none any more.
  while (!loop.HasQuitted() && isatty(STDIN_FILENO) != 0) {
    if (dashboard.isOver()) screen.Exit();
    if (dashboard.advance()) screen.PostEvent(Event::Custom);
    loop.RunOnce();
    std::this_thread::sleep_for(15ms);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "bulkhead: " << error.what() << '\n';
  return 2;
}
