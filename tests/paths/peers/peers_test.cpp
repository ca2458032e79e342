#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <sstream>
#include <string>

#include "rectiflow/path.hpp"

namespace rectiflow::testing {
namespace {

std::string peer_output(const std::string& python) {
  const std::filesystem::path script = std::filesystem::path(__FILE__).replace_filename("values.py");
  std::FILE* const pipe = popen(fmt::format("'{}' '{}'", python, script.string()).c_str(), "r");
  std::string output;
  if (pipe == nullptr) return output;
  for (int letter = std::fgetc(pipe); letter != EOF; letter = std::fgetc(pipe)) output += static_cast<char>(letter);
  EXPECT_EQ(pclose(pipe), 0);
  return output;
}

TEST(Peers, AgreeOnEveryPathAndScheduleThatTheyShare) {
  const char* const python = std::getenv("RECTIFLOW_PEER_PYTHON");
  if (python == nullptr) GTEST_SKIP() << "Set RECTIFLOW_PEER_PYTHON to a Python with flow_matching and torchcfm.";
  const std::map<std::string, PathKind> kinds{{"rectified", PathKind::rectified},
                                              {"two-sided", PathKind::two_sided},
                                              {"one-sided", PathKind::one_sided},
                                              {"bridge", PathKind::bridge}};
  std::istringstream lines(peer_output(python));
  std::size_t compared = 0;
  std::string kind;
  std::string schedule;
  for (double sigma = 0, sigma_min = 0, t = 0; lines >> kind >> schedule >> sigma >> sigma_min >> t; ++compared) {
    const auto [source, data, noise] = GaussianPath{kinds.at(kind), Schedule::parse(schedule), sigma, sigma_min}.at(t);
    // torchcfm adds 1e-8 to the denominator of the bridge's velocity.
    const double tolerance = kind == "bridge" ? 1e-5 : 1e-11;
    for (const double ours :
         {source.value, data.value, noise.value, source.derivative, data.derivative, noise.derivative}) {
      double theirs = 0;
      ASSERT_TRUE(lines >> theirs);
      EXPECT_NEAR(ours, theirs, tolerance * (1 + std::abs(ours))) << kind << ", " << schedule << ", t = " << t;
    }
  }
  EXPECT_EQ(compared, 40U);
}

}  // namespace
}  // namespace rectiflow::testing
