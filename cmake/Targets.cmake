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

# Lets a target's sources include "NAME.inc", which is the text file NAME as a string literal.
function(rectiflow_embed target)
  foreach(file IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    cmake_path(GET file FILENAME name)
    file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  endforeach()
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()
