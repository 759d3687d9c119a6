pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf zlib)
find_library(IBERTY_LIBRARY iberty REQUIRED)

# System call names come from the kernel headers, as rows of SYSCALL(name, number).
find_file(SYSCALL_HEADER asm/unistd_64.h REQUIRED)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${SYSCALL_HEADER})
file(STRINGS ${SYSCALL_HEADER} rows REGEX "^#define __NR_")
list(TRANSFORM rows REPLACE "^#define __NR_([a-z0-9_]+)[ \t]+([0-9]+).*" "SYSCALL(\\1, \\2)")
list(JOIN rows "\n" rows)
file(CONFIGURE OUTPUT syscall_names.def CONTENT "${rows}\n")

footfall_folder(symbols ff_trace ff_util PkgConfig::LIBDW ${IBERTY_LIBRARY} ${ZYDIS_LIBRARY})
target_include_directories(ff_symbols PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
