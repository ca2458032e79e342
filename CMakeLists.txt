cmake_minimum_required(VERSION 3.22)
project(rectiflow VERSION 0.1.0 LANGUAGES C CXX)

option(RECTIFLOW_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(RECTIFLOW_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_library(rectiflow STATIC)
add_library(rectiflow::rectiflow ALIAS rectiflow)
target_compile_features(rectiflow PUBLIC cxx_std_20)
target_include_directories(rectiflow PUBLIC include)
target_link_libraries(rectiflow PRIVATE rectiflow_internal)

# Lowest first; docs/architecture.md says which may include which.
set(RECTIFLOW_LAYERS core simd graph backends couplings data nets paths solvers train metrics model report)
foreach(layer IN LISTS RECTIFLOW_LAYERS)
  rectiflow_add_layer(${layer})
endforeach()
rectiflow_embed(rectiflow_report src/report/page.css src/report/page.js)

find_package(CLI11 REQUIRED)
rectiflow_sources(cli_sources ${PROJECT_SOURCE_DIR}/cli)
add_executable(rectiflow_cli ${cli_sources})
set_target_properties(rectiflow_cli PROPERTIES OUTPUT_NAME rectiflow)
target_compile_options(rectiflow_cli PRIVATE -O1)
target_link_libraries(rectiflow_cli PRIVATE rectiflow rectiflow_internal CLI11::CLI11)

if(RECTIFLOW_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(RECTIFLOW_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
