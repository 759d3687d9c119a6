# The commands are a library, so that the fuzzers can run them too.
get_property(libraries GLOBAL PROPERTY FOOTFALL_LIBRARIES)
footfall_folder(cli ${libraries})
add_executable(footfall ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
target_link_libraries(footfall PRIVATE ff_cli)
