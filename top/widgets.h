#pragma once

#include <ftxui/dom/elements.hpp>

#include "top/model.h"

namespace bulkhead::top {

// From the terminal's own palette, so that they suit its background.
inline const ftxui::Color kCpuColor = ftxui::Color::Cyan;
inline const ftxui::Color kMemoryColor = ftxui::Color::Blue;
inline const ftxui::Color kDelayColor = ftxui::Color::Magenta;
inline const ftxui::Color kFaintColor = ftxui::Color::GrayDark;

/** Exactly `width` cells wide. Text that is too long loses its middle, since paths differ at their ends. */
std::string fit(const std::string& text, int width);

std::string percent(double share);

/** Yellow from `warning` on, and red from `alarm` on. */
ftxui::Decorator colorByLevel(double value, double warning, double alarm);

/** The largest of the last `count` values, or `least`. */
float peakOf(const Series& series, int count, float least);

/** A bar for each of the last `width` values, with the newest on the right. */
ftxui::Element barGraph(const Series& series, float ceiling, int width, int height, ftxui::Color color);

/** How full something is, from 0 to 1. */
ftxui::Element meter(double share, int width);

}  // namespace bulkhead::top
