foreach(example draw_paths own_paths)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE rectiflow::rectiflow)
endforeach()

if(RECTIFLOW_BUILD_TESTS)
  add_test(NAME Examples.DrawPathsRuns COMMAND draw_paths pictures)
  add_test(NAME Examples.OwnPathsPassTheCheckAndLearnTheData COMMAND own_paths)
endif()
