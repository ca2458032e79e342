// The module's own planning of convolutions, run by the real cuDNN for a GPU that is only described. Nothing executes.
#include <cudnn.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "backends/cuda/module/calls.hpp"

void rectiflow::cuda::check(cudaError_t status, const char* doing) { EXPECT_EQ(status, cudaSuccess) << doing; }

// Devices can be described since cuDNN 9.8.
#if CUDNN_VERSION >= 90800
namespace {

cudnnBackendDescriptor_t described_gpu = nullptr;
/// Of the engine that the latest plan was made for.
bool on_tensor_cores = false;

bool uses_tensor_cores(cudnnBackendDescriptor_t configuration) {
  cudnnBackendDescriptor_t engine = nullptr;
  cudnnBackendCreateDescriptor(CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine);
  std::int64_t count = 0;
  cudnnBackendGetAttribute(configuration, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count,
                           &engine);
  std::array<cudnnBackendNumericalNote_t, CUDNN_NUMERICAL_NOTE_TYPE_COUNT> notes{};
  cudnnBackendGetAttribute(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, notes.size(), &count,
                           notes.data());
  cudnnBackendDestroyDescriptor(engine);
  return std::count(notes.begin(), notes.begin() + count, CUDNN_NUMERICAL_NOTE_TENSOR_CORE) > 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the linker chooses these names.
extern "C" decltype(cudnnBackendSetAttribute) __real_cudnnBackendSetAttribute;

extern "C" cudnnStatus_t __wrap_cudnnCreate(cudnnHandle_t* /*handle*/) { return CUDNN_STATUS_SUCCESS; }

/// Gives the described GPU wherever the module gives a handle.
extern "C" cudnnStatus_t __wrap_cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                                         cudnnBackendAttributeName_t name,
                                                         cudnnBackendAttributeType_t type, std::int64_t count,
                                                         const void* values) {
  const auto give_gpu = [&](cudnnBackendAttributeName_t as) {
    return __real_cudnnBackendSetAttribute(descriptor, as, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &described_gpu);
  };
  if (name == CUDNN_ATTR_OPERATIONGRAPH_HANDLE) return CUDNN_STATUS_SUCCESS;
  if (name == CUDNN_ATTR_EXECUTION_PLAN_HANDLE) return give_gpu(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP);
  if (name == CUDNN_ATTR_ENGINEHEUR_MODE) give_gpu(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP);
  if (name == CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG) {
    on_tensor_cores = uses_tensor_cores(*static_cast<const cudnnBackendDescriptor_t*>(values));
  }
  return __real_cudnnBackendSetAttribute(descriptor, name, type, count, values);
}
// NOLINTEND(readability-identifier-naming)

namespace rectiflow::cuda {
namespace {

struct GpuModel {
  const char* name;
  int generation, multiprocessors, shared_bytes;
};

class Cudnn : public ::testing::TestWithParam<GpuModel> {
 protected:
  void SetUp() override {
    const GpuModel gpu = GetParam();
    const std::string json = fmt::format(
        R"({{"deviceName": "NVIDIA {}", "deviceVer": {}, "multiProcessorCount": {}, "maxSharedMemoryPerBlockOptin": {},
        "maxSharedMemoryPerBlock": 49152, "reservedSharedMemoryPerBlock": 1024, "oversizedSharedMemoryPerBlock": 0,
        "warpSize": 32, "maxThreadsPerBlock": 1024, "maxThreadsPerSM": 2048, "maxCtasPerSM": 32,
        "regsPerBlock": 65536, "maxRegistersPerSM": 65536, "maxBlockSize": [1024, 1024, 64],
        "maxGridSize": [2147483647, 65535, 65535], "totalGlobalMem": 85000000000, "l2CacheSize": 41943040,
        "smClockRateKHz": 1410000, "memClockRateKHz": 1593000, "supportCoopLaunch": 1, "isTccDriver": 0,
        "pciDeviceId": 0, "cudaDeviceId": 0, "driverVer": {}}})",
        gpu.name, gpu.generation, gpu.multiprocessors, gpu.shared_bytes, CUDART_VERSION);
    cudnnBackendCreateDescriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &described_gpu);
    cudnnBackendSetAttribute(described_gpu, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
                             std::ssize(json), json.data());
    ASSERT_EQ(cudnnBackendFinalize(described_gpu), CUDNN_STATUS_SUCCESS);
  }
  void TearDown() override { cudnnBackendDestroyDescriptor(described_gpu); }

  /// Plans a convolution and both its gradients, and counts those that run on tensor cores.
  static int plan_all_three(Number type, std::int64_t images, std::int64_t side, std::int64_t channels) {
    const auto squares = [&](std::int64_t count, std::int64_t length) {
      return Convolve::Tensor{{count, channels, length, length},
                              {length * length * channels, 1, length * channels, channels}};
    };
    using enum ConvolutionGives;
    int count = 0;
    for (const ConvolutionGives gives : {output, input_gradient, weight_gradient}) {
      const Convolve convolve{{gives, type, squares(images, side), squares(channels, 3), squares(images, side)}};
      EXPECT_TRUE(Convolutions().prepare(convolve).enqueue);
      count += on_tensor_cores ? 1 : 0;
    }
    return count;
  }
};

TEST_P(Cudnn, HasAnEngineAtOddSizesAndNeverRoundsF32ToTf32) {
  for (const auto& [images, side, channels] : {std::array{1, 1, 1}, {9, 5, 37}, {64, 28, 32}, {64, 256, 64}}) {
    plan_all_three(Number::bf16, images, side, channels);
    EXPECT_EQ(plan_all_three(Number::f32, images, side, channels), 0);
  }
}

TEST_P(Cudnn, TakesBf16ToTensorCoresEvenWhereLargeImagesMustBePadded) {
  EXPECT_EQ(plan_all_three(Number::bf16, 128, 32, 128), 3);
  EXPECT_EQ(plan_all_three(Number::bf16, 64, 256, 30), 3);
}

INSTANTIATE_TEST_SUITE_P(Described, Cudnn,
                         ::testing::Values(GpuModel{"A100", 800, 108, 163 << 10},
                                           GpuModel{"H100", 900, 132, 227 << 10}),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace rectiflow::cuda
#endif
