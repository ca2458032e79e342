#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/pairwise_kernels.cpp"
#include <hwy/foreach_target.h>

#include "simd/pairwise-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rectiflow::HWY_NAMESPACE {

void fill_squared_distances(Rows<const float> rows, const Panels& columns, Rows<float> out) {
  constexpr std::size_t kBandRows = 12;  // Few enough streams of writes for the prefetcher to follow.
  for (std::size_t first = 0; first < rows.rows(); first += kBandRows) {
    const StridedPoints band = rows_of(rows.slice(first, std::min(kBandRows, rows.rows() - first)));
    for (std::size_t panel = 0; panel < columns.size(); ++panel) {
      float* corner = &out(first, panel * kPanelWidth);
      for_each_pair<SquaredDistance>(band, columns[panel], [=](std::size_t i, std::size_t lane, Real value) HWY_ATTR {
        store_whole(value, corner + i * out.cols() + lane);
      });
    }
  }
}

}  // namespace rectiflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rectiflow {

HWY_EXPORT(fill_squared_distances);

void squared_distances(Rows<const float> rows, const Panels& columns, Rows<float> out) {
  HWY_DYNAMIC_DISPATCH(fill_squared_distances)(rows, columns, out);
}

}  // namespace rectiflow
#endif
