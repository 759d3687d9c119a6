# The shared library, and what a Python wheel takes from a build.
set(ABI_VERSION 1) # changes only if a program built against an earlier release would break
set(exports ${CMAKE_CURRENT_LIST_DIR}/libfootfall.map)

add_library(libfootfall SHARED
    $<TARGET_OBJECTS:ff_trace> $<TARGET_OBJECTS:ff_symbols> $<TARGET_OBJECTS:ff_model>
    $<TARGET_OBJECTS:ff_analysis>)
target_link_libraries(libfootfall PRIVATE ff_analysis)
target_link_options(libfootfall PRIVATE
    LINKER:--version-script=${exports} LINKER:--no-undefined LINKER:--gc-sections)
set_target_properties(libfootfall PROPERTIES
    OUTPUT_NAME footfall VERSION ${PROJECT_VERSION} SOVERSION ${ABI_VERSION}
    LINKER_LANGUAGE C LINK_DEPENDS ${exports})

install(TARGETS libfootfall DESTINATION lib)
# The library runs these to replay a recording.
install(TARGETS footfall-engine footfall-expander footfall-replayer
    DESTINATION libexec/footfall COMPONENT helpers)
# A wheel cannot hold links.
install(FILES $<TARGET_FILE:libfootfall> DESTINATION lib RENAME libfootfall.so.${ABI_VERSION}
    COMPONENT wheel EXCLUDE_FROM_ALL)
