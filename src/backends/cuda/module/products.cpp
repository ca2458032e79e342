#include <cublasLt.h>

#include <map>

#include "backends/cuda/module/calls.hpp"
#include "core/fail.hpp"

namespace rectiflow::cuda {
namespace {

void check_product(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_ALLOC_FAILED) check(cudaErrorMemoryAllocation, doing);
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail<Error>("cuBLASLt failed while {}: {}.\n  CUBLASLT_LOG_LEVEL=1 shows why. Try --precision f32, or --device cpu.",
              doing, cublasLtGetStatusString(status));
}

using MatrixLayout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

/// Column-major, with no gap between columns.
MatrixLayout layout_of(Number type, std::size_t rows, std::size_t cols, bool transposed = false) {
  if (transposed) std::swap(rows, cols);
  const cudaDataType_t native = type == Number::bf16 ? CUDA_R_16BF : (type == Number::f32 ? CUDA_R_32F : CUDA_R_64F);
  cublasLtMatrixLayout_t layout = nullptr;
  check_product(cublasLtMatrixLayoutCreate(&layout, native, rows, cols, static_cast<std::int64_t>(rows)),
                "describing a matrix");
  return MatrixLayout(layout);
}

/// The descriptors of one form of product, and the algorithm that cuBLASLt expects to be fastest.
class ProductPlan {
 public:
  ProductPlan(cublasLtHandle_t handle, const Gemm& first)
      : handle_(handle),
        a_(layout_of(first.form.operands, first.form.m, first.form.k, first.form.transpose_a)),
        b_(layout_of(first.form.operands, first.form.k, first.form.n, first.form.transpose_b)),
        d_(layout_of(first.form.result, first.form.m, first.form.n)) {
    const Gemm::Form& form = first.form;
    const bool f64 = form.operands == Number::f64;
    cublasLtMatmulDesc_t operation = nullptr;
    check_product(cublasLtMatmulDescCreate(&operation, f64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
                                           f64 ? CUDA_R_64F : CUDA_R_32F),
                  "describing a product");
    operation_.reset(operation);
    set(CUBLASLT_MATMUL_DESC_TRANSA, form.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_TRANSB, form.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N);
    if (form.has_bias) {
      set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
      set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, first.bias);
    }
    choose(form);
  }

  [[nodiscard]] std::size_t workspace_bytes() const { return choice_.workspaceSize; }

  void enqueue(const Gemm& gemm, cudaStream_t stream, void* workspace) {
    if (gemm.form.has_bias) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, gemm.bias);
    const auto with_scales = [&](auto alpha, auto beta) {
      return cublasLtMatmul(handle_, operation_.get(), &alpha, gemm.a, a_.get(), gemm.b, b_.get(), &beta,
                            gemm.c != nullptr ? gemm.c : gemm.d, d_.get(), gemm.d, d_.get(), &choice_.algo, workspace,
                            choice_.workspaceSize, stream);
    };
    check_product(gemm.form.operands == Number::f64
                      ? with_scales(gemm.alpha, gemm.beta)
                      : with_scales(static_cast<float>(gemm.alpha), static_cast<float>(gemm.beta)),
                  "multiplying");
  }

 private:
  template <class T>
  void set(cublasLtMatmulDescAttributes_t name, const T& value) {
    check_product(cublasLtMatmulDescSetAttribute(operation_.get(), name, &value, sizeof(T)), "describing a product");
  }

  void choose(const Gemm::Form& form) {
    cublasLtMatmulPreference_t preference = nullptr;
    check_product(cublasLtMatmulPreferenceCreate(&preference), "choosing an algorithm");
    const Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> owner(preference);
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t name, auto value) {
      check_product(cublasLtMatmulPreferenceSetAttribute(preference, name, &value, sizeof value),
                    "choosing an algorithm");
    };
    // What NVIDIA recommends for Hopper.
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{32} << 20);
    // A sum that is cut into parts is then added up in f32, and without atomics.
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    int found = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(handle_, operation_.get(), a_.get(), b_.get(),
                                                                 d_.get(), d_.get(), preference, 1, &choice_, &found);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) check_product(status, "choosing an algorithm");
    if (found == 0) {
      fail<Error>("cuBLASLt has no algorithm for a product of {} by {} by {}.\n  Try --precision f32.", form.m, form.k,
                  form.n);
    }
  }

  cublasLtHandle_t handle_;
  MatrixLayout a_, b_, d_;
  Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation_;
  cublasLtMatmulHeuristicResult_t choice_ = {};
};

}  // namespace

struct Products::State {
  Owned<cublasLtHandle_t, cublasLtDestroy> handle;
  std::map<Gemm::Form, ProductPlan> plans;
};

Products::Products() : state_(std::make_unique<State>()) {
  cublasLtHandle_t handle = nullptr;
  check_product(cublasLtCreate(&handle), "starting");
  state_->handle.reset(handle);
}

Products::~Products() = default;

Call Products::prepare(const Gemm& gemm) {
  ProductPlan& plan = state_->plans.try_emplace(gemm.form, state_->handle.get(), gemm).first->second;
  return {[&plan, &gemm](cudaStream_t stream, void* workspace) { plan.enqueue(gemm, stream, workspace); },
          plan.workspace_bytes()};
}

}  // namespace rectiflow::cuda
