# A CUDA module that runs on the CPU. tests/cli puts it beside a copy of the program.
add_library(gpu_stand_in OBJECT host_gpu.cpp)
target_link_libraries(gpu_stand_in PUBLIC rectiflow_internal)
target_compile_options(gpu_stand_in PRIVATE -O2)
target_link_libraries(backends_tests PRIVATE gpu_stand_in)

add_library(gpu_stand_in_module MODULE)
target_link_libraries(gpu_stand_in_module PRIVATE gpu_stand_in)
set_target_properties(gpu_stand_in_module PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# cuDNN chooses engines without a GPU if it is given one's description, which the wrapped calls slip in.
if(TARGET rectiflow_cuda_module)
  add_executable(cudnn_tests cudnn_test.cpp ${PROJECT_SOURCE_DIR}/src/backends/cuda/module/convolutions.cpp)
  set_target_properties(cudnn_tests PROPERTIES UNITY_BUILD OFF)
  target_compile_options(cudnn_tests PRIVATE -O1)
  target_include_directories(cudnn_tests SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(cudnn_tests PRIVATE rectiflow_internal ${CUDNN_LIBRARY} GTest::gtest_main)
  target_link_options(cudnn_tests PRIVATE LINKER:--wrap=cudnnCreate,--wrap=cudnnBackendSetAttribute)
  gtest_discover_tests(cudnn_tests DISCOVERY_MODE PRE_TEST)
endif()
