add_executable(branch_predictor branch_predictor.c)
target_link_libraries(branch_predictor PRIVATE libfootfall)
set_target_properties(branch_predictor PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
