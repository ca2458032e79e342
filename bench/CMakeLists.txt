find_package(benchmark REQUIRED)

# Each file is a program that times one part of the library; the Python file of the same name times its peers.
file(GLOB programs CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS programs)
  get_filename_component(name ${source} NAME_WE)
  add_executable(bench_${name} ${source})
  target_link_libraries(bench_${name} PRIVATE rectiflow rectiflow_internal benchmark::benchmark_main)
  set_target_properties(bench_${name} PROPERTIES UNITY_BUILD OFF)
endforeach()
