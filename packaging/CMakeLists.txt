# The man page, `cmake --install` and the Debian package.
#
# The folders are fixed, since the program and footfall.pc find the rest by relative paths.
set(SUMMARY "Record every instruction and memory access of a program, then query the trace")

add_custom_command(OUTPUT footfall.1.gz
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-man-page $<TARGET_FILE:footfall> > footfall.1
    COMMAND gzip -9nf footfall.1
    DEPENDS footfall make-man-page)
add_custom_target(man_page ALL DEPENDS footfall.1.gz)
configure_file(footfall.pc.in footfall.pc @ONLY)

install(TARGETS footfall DESTINATION bin)
install(DIRECTORY ../include/footfall DESTINATION include)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/footfall.pc DESTINATION lib/pkgconfig)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/footfall.1.gz DESTINATION share/man/man1)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME footfall)
install(DIRECTORY ../python/footfall DESTINATION lib/python3/dist-packages
    FILES_MATCHING PATTERN *.py PATTERN py.typed REGEX "/(__pycache__|lib|libexec)$" EXCLUDE)
install(FILES ../examples/branch_predictor.c DESTINATION share/doc/footfall/examples)
install(PROGRAMS ../examples/python/top_stores.py DESTINATION share/doc/footfall/examples/python)
install(FILES ../LICENSE DESTINATION share/doc/footfall RENAME copyright)
# D3 is compiled into the program, for the report page.
install(FILES /usr/share/doc/libjs-d3/copyright DESTINATION share/doc/footfall
    RENAME copyright.d3 OPTIONAL)
install(FILES ../README.md ../CHANGELOG.md DESTINATION share/doc/footfall)
install(DIRECTORY ../docs DESTINATION share/doc/footfall)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The footfall developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY ${SUMMARY})
set(CPACK_PACKAGE_DESCRIPTION [[
footfall traces unmodified x86-64 programs into one small file. This package
holds the program, the libfootfall reader library with its headers, and a
Python package over that library.]])
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gdb, graphviz")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "python3-numpy, python3-pandas, python3-dask")
include(CPack)
