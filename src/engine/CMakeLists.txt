# The engine and the replayer share all but their own folders.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.S ../abi/table/*.c ../abi/cpu_features.c)
list(FILTER sources EXCLUDE REGEX "/engine/(start|replay)/")
add_library(engine_core OBJECT ${sources})
# Its signal handler runs with the program's FS, where there is no canary.
target_compile_options(engine_core PUBLIC -fno-stack-protector -fno-plt -fcf-protection=none)
target_link_options(engine_core PUBLIC -pie LINKER:-z,now LINKER:-z,noexecstack)
target_link_libraries(engine_core PUBLIC ff_channel ff_launch ${ZYDIS_LIBRARY})

function(engine_program name folder)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
    add_executable(${name} ${sources})
    target_link_libraries(${name} PRIVATE engine_core)
    set_target_properties(${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/libexec/footfall)
endfunction()

engine_program(footfall-engine start)
engine_program(footfall-replayer replay)
