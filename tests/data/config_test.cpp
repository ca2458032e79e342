#include "data/text/config.hpp"

#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace rectiflow::testing {
namespace {

class ConfigTest : public Scratch {
 protected:
  [[nodiscard]] Settings settings(std::string_view text) const {
    return read_config(write("c.toml", text), std::vector<std::string>{"budget", "given", "sigma-min", "flips"},
                       std::vector<std::string>{"sample"});
  }
};

TEST_F(ConfigTest, EveryWayOfTypingSettingsReadsTheSame) {
  const Settings expected{{"budget", {"2 m"}}, {"given", {"body mass", "x#2"}}};
  for (const char* text : {
           "budget = \"2 m\"\ngiven = [\"body mass\", 'x#2']\n",
           "\xEF\xBB\xBF; mine\r\nBudget=2 m ; short\r\ngiven = body mass, x#2 # two",
           "[settings]\rbudget = '2 m'\rgiven = [ # two\r  \"body mass\",\r\r  \"x#2\",\r]\r",
           "budget = 2 m\n[sample]\nbudget = 1\nsolver = euler\n[train]\ngiven = \"body mass\", x#2\n",
       }) {
    EXPECT_EQ(settings(text), expected) << text;
  }
  EXPECT_EQ(settings("sigma_min = \"#\"\nflips = true\ngiven = []"),
            (Settings{{"sigma-min", {"#"}}, {"flips", {"yes"}}, {"given", {}}}));
}

TEST_F(ConfigTest, ALineThatWouldBeLostIsRefusedByNumber) {
  for (const auto& [text, cause] : {
           std::pair{"budget = 1\nflips = no\nbudget = 2", "line 3: \"budget\" is set a second time"},
           {"\nbugdet = 1", "line 2: \"bugdet\" is not a setting"},
           {"--budget 1", "line 1: \"--budget 1\" has no value"},
           {"given = # none", "has no value"},
           {"given = \"a\" b", "\"b\" follows the value"},
           {"given = \"a", "quote is never closed"},
           {"given = [a,\nb", "bracket is never closed"},
       }) {
    EXPECT_THAT(message_of([&, lines = text] { return settings(lines); }), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace rectiflow::testing
