#include "core/terminal.hpp"

#include <gtest/gtest.h>

#include <chrono>
#include <thread>

namespace rectiflow::testing {

TEST(Terminal, ShowsNoControlCharacterOfEitherRangeAndKeepsOtherText) {
  EXPECT_EQ(printable("a\x1b[2J\u009b2J\x7f\n"), "a?[2J?2J?\n");
  EXPECT_EQ(printable("£5 ś 日本"), "£5 ś 日本");
}

TEST(Terminal, TimesAnActivityAfreshWhenItBeginsAgain) {
  std::string shown;
  Terminal terminal([&](const std::string& text) { shown += text; }, true);
  terminal.show({"sampling", 50, 100});
  std::this_thread::sleep_for(std::chrono::milliseconds(210));
  terminal.show({"sampling", 1, 100});
  EXPECT_EQ(shown, "") << "one report says nothing of the pace";
}

}  // namespace rectiflow::testing
