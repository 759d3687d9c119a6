add_executable(footfall-expander main.c)
target_link_libraries(footfall-expander PRIVATE ff_replay)
set_target_properties(footfall-expander PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/libexec/footfall)
