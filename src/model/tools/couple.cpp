#include "model/columns.hpp"
#include "model/options/option_text.hpp"
#include "rectiflow/tools.hpp"
#include "simd/pairwise.hpp"

namespace rectiflow {

std::span<const Option<CoupleOptions>> couple_options() {
  using namespace text;
  using C = CoupleOptions;
  static const std::vector<Option<C>> table{
      option("coupling", &C::coupling, Choice<Transport>{{"ot", "sinkhorn"}}, "Exact, or drawn from the entropic plan"),
      option("epsilon", &C::epsilon, kPositive, "sinkhorn: the regularisation, in squared units of distance"),
      option("tolerance", &C::tolerance, Number{1e-7, 1}, "sinkhorn: the marginal error to accept"),
      option("seed", &C::seed, Count{0}, "sinkhorn: picks the draws"),
      threads_option<C>(),
  };
  return table;
}

Couples couple(const Data& source, const Data& target, const CoupleOptions& options, const Monitor& monitor) {
  text::check_ranges(couple_options(), options);
  const Data aligned = aligned_with(source, target);
  const PairingOptions pairing{.threads = options.threads.value_or(0), .should_stop = monitor.should_stop};
  Couples result;
  if (options.coupling == Transport::ot) {
    if (options.epsilon || options.tolerance)
      fail("exact transport takes no --epsilon or --tolerance.\n  Add --coupling sinkhorn.");
    result.partners = optimal_pairing(source.values, aligned.values, pairing);
  } else {
    if (!options.epsilon) fail("Sinkhorn needs its regularisation.\n  Give --epsilon, in squared units of distance.");
    SinkhornOptions sinkhorn{.epsilon = *options.epsilon, .seed = options.seed};
    sinkhorn.tolerance = options.tolerance.value_or(sinkhorn.tolerance);
    EntropicPairing drawn = entropic_pairing(source.values, aligned.values, sinkhorn, pairing);
    result = {std::move(drawn.partners), 0, drawn.report};
  }
  Matrix pair(2, source.values.cols());
  for (std::size_t i = 0; i < result.partners.size(); ++i) {
    source.values.read(i, pair.slice(0, 1));
    aligned.values.read(result.partners[i], pair.slice(1, 1));
    result.cost += squared_distance(pair.row(0), pair.row(1)) / result.partners.size();
  }
  return result;
}

}  // namespace rectiflow
