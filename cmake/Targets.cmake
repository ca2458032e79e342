# The .cpp files under a folder. Highway compiles a *_kernels.cpp once for each instruction set by including it
# again, so those stay out of unity builds.
function(rectiflow_sources result folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  set(kernels ${sources})
  list(FILTER kernels INCLUDE REGEX "_kernels\\.cpp$")
  set_source_files_properties(${kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

function(rectiflow_add_layer layer)
  rectiflow_sources(sources ${PROJECT_SOURCE_DIR}/src/${layer})
  if(sources)
    add_library(rectiflow_${layer} OBJECT ${sources})
    target_link_libraries(rectiflow_${layer} PRIVATE rectiflow_internal)
    target_sources(rectiflow PRIVATE $<TARGET_OBJECTS:rectiflow_${layer}>)
  endif()
endfunction()
