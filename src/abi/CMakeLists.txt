# System call names come from the kernel headers, as rows of SYSCALL(name, number).
find_file(SYSCALL_HEADER asm/unistd_64.h REQUIRED)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${SYSCALL_HEADER})
file(STRINGS ${SYSCALL_HEADER} rows REGEX "^#define __NR_")
list(TRANSFORM rows REPLACE "^#define __NR_([a-z0-9_]+)[ \t]+([0-9]+).*" "SYSCALL(\\1, \\2)")
list(JOIN rows "\n" rows)
file(CONFIGURE OUTPUT syscall_names.def CONTENT "${rows}\n")

footfall_folder(abi ff_util)
target_include_directories(ff_abi PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
