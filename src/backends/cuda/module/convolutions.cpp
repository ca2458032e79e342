#include <cudnn.h>

#include <algorithm>
#include <map>

#include "backends/cuda/module/calls.hpp"
#include "core/fail.hpp"

// Through cuDNN's graph interface: a graph of one operation, the engines that its heuristics offer, and a plan.
namespace rectiflow::cuda {
namespace {

void check_convolution(cudnnStatus_t status, const char* doing) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) check(cudaErrorMemoryAllocation, doing);
  std::array<char, 512> detail{};
  cudnnGetLastErrorString(detail.data(), detail.size());
  fail<Error>("cuDNN failed while {}: {}. {}\n  Check that all of cuDNN 9 is on the library path, or use --device cpu.",
              doing, cudnnGetErrorString(status), detail.data());
}

class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t native = nullptr;
    check_convolution(cudnnBackendCreateDescriptor(type, &native), "making a descriptor");
    owner_.reset(native);
  }
  [[nodiscard]] cudnnBackendDescriptor_t native() const { return owner_.get(); }

  template <class T, std::size_t kCount>
  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                  const std::array<T, kCount>& values) {
    check_convolution(cudnnBackendSetAttribute(native(), name, type, kCount, values.data()), "filling in a descriptor");
    return *this;
  }
  template <class T>
  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, T value) {
    return set(name, type, std::array{value});
  }
  Descriptor& set(cudnnBackendAttributeName_t name, std::int64_t value) { return set(name, CUDNN_TYPE_INT64, value); }
  Descriptor& set(cudnnBackendAttributeName_t name, const Descriptor& other) {
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, other.native());
  }
  void finalize() const { check_convolution(cudnnBackendFinalize(native()), "finalizing a descriptor"); }

  /// Gives the number of values that it has, of which up to `room` are written.
  std::size_t get(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, std::size_t room,
                  void* values) const {
    std::int64_t count = 0;
    check_convolution(cudnnBackendGetAttribute(native(), name, type, static_cast<std::int64_t>(room), &count, values),
                      "reading a descriptor");
    return static_cast<std::size_t>(count);
  }

 private:
  Owned<cudnnBackendDescriptor_t, cudnnBackendDestroyDescriptor> owner_;
};

constexpr std::array<std::int64_t, 3> kTensorIds{'x', 'w', 'y'};

struct OperationNames {
  cudnnBackendDescriptorType_t type;
  cudnnBackendAttributeName_t x, w, y, convolution, alpha, beta;
};

OperationNames names_of(ConvolutionGives gives) {
  if (gives == ConvolutionGives::output) {
    return {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA};
  }
  if (gives == ConvolutionGives::input_gradient) {
    return {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA};
  }
  return {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA};
}

Descriptor tensor_of(const Convolve::Tensor& layout, Number type, std::int64_t id) {
  Descriptor tensor(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  tensor
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE,
           type == Number::bf16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, layout.sizes)
      .set(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, layout.strides)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, 32)
      .finalize();
  return tensor;
}

/// Whether an engine's results repeat, and are as precise as their type. In f32, tensor cores would round to TF32.
bool is_faithful(const Descriptor& configuration, Number type) {
  const Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  cudnnBackendDescriptor_t native = engine.native();
  configuration.get(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &native);
  std::vector<cudnnBackendNumericalNote_t> notes(CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  const std::size_t count =
      engine.get(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, notes.size(), notes.data());
  notes.resize(std::min(count, notes.size()));
  return std::none_of(notes.begin(), notes.end(), [&](cudnnBackendNumericalNote_t note) {
    return note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC || note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           note == CUDNN_NUMERICAL_NOTE_WINOGRAD || note == CUDNN_NUMERICAL_NOTE_FFT ||
           (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && type == Number::f32);
  });
}

/// The fastest engines may copy both images, to pad their channels or to change their layout.
std::int64_t most_workspace_bytes(const Convolve::Form& form) {
  constexpr std::int64_t kAlwaysAllowed = std::int64_t{1} << 29;
  const std::int64_t numbers = form.x.sizes[0] * form.x.strides[0] + form.y.sizes[0] * form.y.strides[0];
  return kAlwaysAllowed + 2 * numbers * (form.type == Number::bf16 ? 2 : 4);
}

class ConvolutionPlan {
 public:
  ConvolutionPlan(cudnnHandle_t handle, const Convolve::Form& form)
      : handle_(handle),
        x_(tensor_of(form.x, form.type, kTensorIds[0])),
        w_(tensor_of(form.w, form.type, kTensorIds[1])),
        y_(tensor_of(form.y, form.type, kTensorIds[2])),
        operation_(names_of(form.gives).type) {
    constexpr std::array<std::int64_t, 2> kOnes{1, 1};
    convolution_.set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
        .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
        .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, 2)
        .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, kOnes)
        .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, kOnes)
        .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, kOnes)
        .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, kOnes)
        .finalize();
    const OperationNames names = names_of(form.gives);
    operation_.set(names.x, x_)
        .set(names.w, w_)
        .set(names.y, y_)
        .set(names.convolution, convolution_)
        .set(names.alpha, CUDNN_TYPE_FLOAT, 1.0F)
        .set(names.beta, CUDNN_TYPE_FLOAT, 0.0F)
        .finalize();
    graph_.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation_)
        .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle)
        .finalize();
    if (choose(CUDNN_HEUR_MODE_A, form) || choose(CUDNN_HEUR_MODE_FALLBACK, form)) return;
    fail<Error>(
        "cuDNN has no engine for a convolution from {} channels to {}.\n  Choose a --width that is a multiple of 8.",
        form.x.sizes[1], form.y.sizes[1]);
  }

  [[nodiscard]] std::size_t workspace_bytes() const { return static_cast<std::size_t>(workspace_bytes_); }

  void enqueue(const Convolve& convolve, cudaStream_t stream, void* workspace) const {
    Descriptor pointers(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    pointers
        .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
             std::array<void*, 3>{convolve.x, convolve.w, convolve.y})
        .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, kTensorIds)
        .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
        .finalize();
    check_convolution(cudnnSetStream(handle_, stream), "choosing a stream");
    check_convolution(cudnnBackendExecute(handle_, plan_.native(), pointers.native()), "convolving");
  }

 private:
  /// Takes the first engine that suits, of those that the heuristics give in order of expected speed.
  bool choose(cudnnBackendHeurMode_t mode, const Convolve::Form& form) {
    Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph_)
        .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
    if (cudnnBackendFinalize(heuristics.native()) != CUDNN_STATUS_SUCCESS) return false;
    std::vector<cudnnBackendDescriptor_t> natives(
        heuristics.get(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr));
    if (natives.empty()) return false;
    std::vector<Descriptor> configurations;
    configurations.reserve(natives.size());
    for (auto& native : natives) native = configurations.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).native();
    const std::size_t count =
        heuristics.get(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, natives.size(), natives.data());

    for (Descriptor& configuration : std::span(configurations).first(std::min(count, natives.size()))) {
      if (!is_faithful(configuration, form.type)) continue;
      Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
      plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration)
          .set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle_);
      // The heuristics may offer an engine that turns out not to support the graph.
      if (cudnnBackendFinalize(plan.native()) != CUDNN_STATUS_SUCCESS) continue;
      plan.get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &workspace_bytes_);
      if (workspace_bytes_ > most_workspace_bytes(form)) continue;
      configuration_ = std::move(configuration);
      plan_ = std::move(plan);
      return true;
    }
    return false;
  }

  cudnnHandle_t handle_;
  Descriptor x_, w_, y_;
  Descriptor convolution_{CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR};
  Descriptor operation_;
  Descriptor graph_{CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR};
  Descriptor configuration_{CUDNN_BACKEND_ENGINECFG_DESCRIPTOR};
  Descriptor plan_{CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR};
  std::int64_t workspace_bytes_ = 0;
};

}  // namespace

struct Convolutions::State {
  Owned<cudnnHandle_t, cudnnDestroy> handle;
  std::map<Convolve::Form, ConvolutionPlan> plans;
};

Convolutions::Convolutions() : state_(std::make_unique<State>()) {
  cudnnHandle_t handle = nullptr;
  check_convolution(cudnnCreate(&handle), "starting");
  state_->handle.reset(handle);
}

Convolutions::~Convolutions() = default;

Call Convolutions::prepare(const Convolve& convolve) {
  const ConvolutionPlan& plan =
      state_->plans.try_emplace(convolve.form, state_->handle.get(), convolve.form).first->second;
  return {[&plan, &convolve](cudaStream_t stream, void* workspace) { plan.enqueue(convolve, stream, workspace); },
          plan.workspace_bytes()};
}

}  // namespace rectiflow::cuda
