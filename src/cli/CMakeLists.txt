file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(footfall ${sources})
get_property(libraries GLOBAL PROPERTY FOOTFALL_LIBRARIES)
target_link_libraries(footfall PRIVATE ${libraries})
