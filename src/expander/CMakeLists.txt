file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(footfall-expander ${sources})
target_link_libraries(footfall-expander PRIVATE ff_replay)
set_target_properties(footfall-expander PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/libexec/footfall)
