# Each NAME_fuzzer.cpp becomes the program fuzz_NAME. Only the parsers are compiled: the linker drops the functions of
# these files that would need the rest of the library.
set(readers model/columns model/model model/model_file model/pixels model/schema model/options/option_text
  model/options/options model/options/table_options paths/path paths/schedule)
list(TRANSFORM readers REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0.cpp")
add_library(fuzzed STATIC driver.cpp ${readers})
target_include_directories(fuzzed PUBLIC ..)
target_link_libraries(fuzzed PUBLIC rectiflow_internal PRIVATE rectiflow_core rectiflow_data rectiflow_graph rectiflow_nets)
target_link_options(fuzzed INTERFACE -fsanitize=fuzzer -fuse-ld=lld LINKER:--gc-sections LINKER:--undefined=LLVMFuzzerInitialize)

add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS sources)
  string(REGEX REPLACE ".*/(.+)_fuzzer.cpp" "fuzz_\\1" name ${source})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fuzzed)
  add_dependencies(fuzzers ${name})
endforeach()
