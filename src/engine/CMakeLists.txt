file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.S ../abi/table/*.c)
add_executable(footfall-engine ${sources})
# Its signal handler runs with the program's FS, where there is no canary.
target_compile_options(footfall-engine PRIVATE -fno-stack-protector -fno-plt -fcf-protection=none)
target_link_options(footfall-engine PRIVATE -pie LINKER:-z,now LINKER:-z,noexecstack)
target_link_libraries(footfall-engine PRIVATE ff_channel ff_launch ${ZYDIS_LIBRARY})
set_target_properties(footfall-engine PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/libexec/footfall)
