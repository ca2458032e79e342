#include "simd/product.hpp"

#include <omp.h>
#include <oneapi/dnnl/dnnl.hpp>

#include <vector>

#include "core/aligned.hpp"

namespace rectiflow {
namespace {

using Description = dnnl::memory::desc;

/// oneDNN takes its thread count from the calling thread's OpenMP setting, both when it plans and when it runs.
class SingleThreaded {
 public:
  SingleThreaded() { omp_set_num_threads(1); }
  SingleThreaded(const SingleThreaded&) = delete;
  SingleThreaded& operator=(const SingleThreaded&) = delete;
  ~SingleThreaded() { omp_set_num_threads(previous_); }

 private:
  int previous_ = omp_get_max_threads();
};

const dnnl::engine& cpu_engine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

Description describe_matrix(std::size_t rows, std::size_t cols, Dtype type, bool transposed = false) {
  return {{static_cast<dnnl::memory::dim>(rows), static_cast<dnnl::memory::dim>(cols)},
          type == Dtype::f32 ? dnnl::memory::data_type::f32 : dnnl::memory::data_type::bf16,
          transposed ? dnnl::memory::format_tag::ba : dnnl::memory::format_tag::ab};
}

dnnl::matmul::primitive_desc plan_matmul(const ProductSpec& spec) {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  if (spec.accumulate) {
    dnnl::post_ops after;
    after.append_sum();
    attributes.set_post_ops(after);
  }
  const Description a = describe_matrix(spec.m, spec.k, spec.operands, spec.transpose_a);
  const Description b = describe_matrix(spec.k, spec.n, spec.operands, spec.transpose_b);
  const Description c = describe_matrix(spec.m, spec.n, spec.result);
  const Description bias = spec.bias ? describe_matrix(1, spec.n, Dtype::f32) : Description();
#if DNNL_VERSION_MAJOR >= 3
  return {cpu_engine(), a, b, bias, c, attributes};
#else
  return {dnnl::matmul::desc(a, b, bias, c), attributes, cpu_engine()};
#endif
}

dnnl::memory unbound_memory(const Description& description) { return {description, cpu_engine(), DNNL_MEMORY_NONE}; }

/// Unlike `set_data_handle`, this leaves alone a handle that has not changed.
void point_at(const dnnl::memory& memory, const void* data) {
  if (memory.get_data_handle() != data) memory.set_data_handle(const_cast<void*>(data));
}

}  // namespace

bool dnnl_has_bf16() {
  // Each level's bits include those of the levels below it.
  const auto wanted = static_cast<unsigned>(dnnl::cpu_isa::avx512_core_bf16);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & wanted) == wanted;
}

struct DnnlProduct::State {
  ProductSpec spec;
  dnnl::matmul::primitive_desc plan;
  dnnl::matmul matmul;
  dnnl::stream stream{cpu_engine()};
  dnnl::memory a, b, c, bias, scratchpad;
  std::vector<dnnl_exec_arg_t> arguments;
};

DnnlProduct::DnnlProduct(const ProductSpec& spec) : state_(std::make_unique<State>()) {
  const SingleThreaded scope;
  State& s = *state_;
  s.spec = spec;
  s.plan = plan_matmul(spec);
  s.matmul = dnnl::matmul(s.plan);
  s.a = unbound_memory(s.plan.src_desc());
  s.b = unbound_memory(s.plan.weights_desc());
  s.c = unbound_memory(s.plan.dst_desc());
  s.arguments = {{DNNL_ARG_SRC, s.a.get()}, {DNNL_ARG_WEIGHTS, s.b.get()}, {DNNL_ARG_DST, s.c.get()}};
  if (spec.bias) {
    s.bias = unbound_memory(s.plan.bias_desc());
    s.arguments.push_back({DNNL_ARG_BIAS, s.bias.get()});
  }
  s.scratchpad = unbound_memory(s.plan.scratchpad_desc());
  s.arguments.push_back({DNNL_ARG_SCRATCHPAD, s.scratchpad.get()});
}

DnnlProduct::DnnlProduct(DnnlProduct&&) noexcept = default;
DnnlProduct& DnnlProduct::operator=(DnnlProduct&&) noexcept = default;
DnnlProduct::~DnnlProduct() = default;

void DnnlProduct::operator()(const void* a, const void* b, void* c, const float* bias) {
  const SingleThreaded scope;
  State& s = *state_;
  // One scratchpad for all of a thread's products stays in its cache.
  thread_local AlignedVector<std::byte> scratchpad;
  if (const std::size_t needed = s.plan.scratchpad_desc().get_size(); scratchpad.size() < needed) {
    scratchpad.resize(needed);
  }
  point_at(s.scratchpad, scratchpad.data());
  point_at(s.a, a);
  point_at(s.b, b);
  point_at(s.c, c);
  if (s.spec.bias) point_at(s.bias, bias);
  dnnl::error::wrap_c_api(
      dnnl_primitive_execute(s.matmul.get(), s.stream.get(), static_cast<int>(s.arguments.size()), s.arguments.data()),
      "oneDNN could not run a matrix product");
}

std::string DnnlProduct::implementation() const { return state_->plan.impl_info_str(); }

}  // namespace rectiflow
