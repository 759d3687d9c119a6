# The shared library, the man page, `cmake --install` and the Debian package.
#
# The folders are fixed, since the program and footfall.pc find the rest by relative paths.
set(ABI_VERSION ${PROJECT_VERSION_MAJOR})
set(SUMMARY "Record every instruction and memory access of a program, then query the trace")

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/libfootfall.map)
get_target_property(reader_dependencies ff_trace LINK_LIBRARIES)
add_library(libfootfall SHARED $<TARGET_OBJECTS:ff_trace>)
target_link_libraries(libfootfall PRIVATE ${reader_dependencies})
target_link_options(libfootfall PRIVATE
    LINKER:--version-script=${exports} LINKER:--no-undefined LINKER:--gc-sections
    $<TARGET_PROPERTY:ff_trace,INTERFACE_LINK_OPTIONS>)
set_target_properties(libfootfall PROPERTIES
    OUTPUT_NAME footfall VERSION ${PROJECT_VERSION} SOVERSION ${ABI_VERSION}
    LINKER_LANGUAGE C LINK_DEPENDS ${exports})

add_custom_command(OUTPUT footfall.1.gz
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-man-page $<TARGET_FILE:footfall> > footfall.1
    COMMAND gzip -9nf footfall.1
    DEPENDS footfall make-man-page)
add_custom_target(man_page ALL DEPENDS footfall.1.gz)
configure_file(footfall.pc.in footfall.pc @ONLY)

install(TARGETS footfall DESTINATION bin)
install(TARGETS footfall-engine DESTINATION libexec/footfall)
install(TARGETS libfootfall DESTINATION lib)
install(DIRECTORY ../include/footfall DESTINATION include)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/footfall.pc DESTINATION lib/pkgconfig)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/footfall.1.gz DESTINATION share/man/man1)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME footfall)
install(FILES ../examples/footfall.py DESTINATION lib/python3/dist-packages)
install(FILES ../examples/branch_predictor.c ../examples/footfall.py
    DESTINATION share/doc/footfall/examples)
install(FILES ../LICENSE DESTINATION share/doc/footfall RENAME copyright)
# D3 is compiled into the program, for the report page.
install(FILES /usr/share/doc/libjs-d3/copyright DESTINATION share/doc/footfall
    RENAME copyright.d3 OPTIONAL)
install(FILES ../README.md DESTINATION share/doc/footfall)
install(DIRECTORY ../docs DESTINATION share/doc/footfall)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The footfall developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY ${SUMMARY})
set(CPACK_PACKAGE_DESCRIPTION [[
footfall traces unmodified x86-64 programs into one small file. This package
holds the program, the libfootfall reader library with its headers, and a
Python module over that library.]])
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gdb, graphviz")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "python3-numpy")
include(CPack)
