# Each unit/test_*.c and each e2e/test_*.py is one ctest test. The target `tests` builds them all.
get_property(libraries GLOBAL PROPERTY FOOTFALL_LIBRARIES)
add_custom_target(unit_tests)
add_custom_target(tests)
add_dependencies(tests unit_tests)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/bin)

# The other C files of unit/ are helpers that any unit test may call.
file(GLOB unit_sources CONFIGURE_DEPENDS unit/test_*.c)
file(GLOB unit_helpers CONFIGURE_DEPENDS unit/*.c)
list(FILTER unit_helpers EXCLUDE REGEX "/test_[^/]*$")
if(unit_helpers)
    add_library(unit_helpers STATIC ${unit_helpers})
    target_link_libraries(unit_helpers PUBLIC ${libraries} PkgConfig::GLIB cmocka)
    list(PREPEND libraries unit_helpers)
endif()

# It reads its own debug information, of which a sanitized build has too little.
set_source_files_properties(unit/test_symbols.c PROPERTIES COMPILE_OPTIONS -g2)

foreach(source ${unit_sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${libraries} PkgConfig::GLIB cmocka)
    target_compile_definitions(${name} PRIVATE GUESTS="${CMAKE_CURRENT_SOURCE_DIR}/guests")
    add_dependencies(unit_tests ${name})
    add_test(NAME unit/${name} COMMAND ${name})
    set_tests_properties(unit/${name} PROPERTIES LABELS unit TIMEOUT 300)
endforeach()

# Parts of the engine that need no traced process.
target_sources(test_areas PRIVATE ../src/engine/run/memory/areas.c)
target_sources(test_operands PRIVATE ../src/engine/translate/operands.c)
target_link_libraries(test_operands PRIVATE ${ZYDIS_LIBRARY})

file(GLOB e2e_sources CONFIGURE_DEPENDS e2e/test_*.py)
foreach(source ${e2e_sources})
    get_filename_component(name ${source} NAME_WE)
    add_test(NAME e2e/${name} COMMAND /usr/bin/python3 -m pytest -q ${source})
    set_tests_properties(e2e/${name} PROPERTIES
        LABELS e2e TIMEOUT 600 ENVIRONMENT FOOTFALL_BUILD=${CMAKE_BINARY_DIR})
endforeach()

file(GLOB oracle_sources CONFIGURE_DEPENDS oracle/*.c)
add_executable(oracle ${oracle_sources})
target_link_libraries(oracle PRIVATE ff_trace PkgConfig::GLIB ${ZYDIS_LIBRARY})
add_dependencies(tests oracle)

file(GLOB dataflow_sources CONFIGURE_DEPENDS dataflow/*.c dataflow/*.S)
add_executable(check_dataflow ${dataflow_sources})
target_link_libraries(check_dataflow PRIVATE ff_model)
add_dependencies(tests check_dataflow)

# The commands, on a reader that gives each process blocks of its own. They must answer the same.
get_target_property(cli_sources footfall SOURCES)
get_target_property(cli_libraries footfall LINK_LIBRARIES)
add_executable(footfall-unshared ${cli_sources})
target_link_libraries(footfall-unshared PRIVATE ${cli_libraries})
target_link_options(footfall-unshared PRIVATE
    LINKER:--wrap=ff_trace_open_shared LINKER:--defsym=__wrap_ff_trace_open_shared=ff_trace_open)
add_dependencies(tests footfall-unshared)

# Each fuzz/fuzz_*.c is a fuzzer. Other builds only compile them, so that they cannot go stale.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/fuzz_*.c)
if(FOOTFALL_FUZZ)
    add_custom_target(fuzzers)
    foreach(source ${fuzz_sources})
        get_filename_component(name ${source} NAME_WE)
        add_executable(${name} ${source} fuzz/commands.c)
        target_link_libraries(${name} PRIVATE ${libraries} -fsanitize=fuzzer)
        add_dependencies(fuzzers ${name})
    endforeach()
else()
    add_library(fuzzers OBJECT ${fuzz_sources} fuzz/commands.c)
    target_link_libraries(fuzzers PRIVATE ff_cli)
endif()
add_dependencies(tests fuzzers)

# Beside the program, from where the library finds the expander.
add_executable(trace_digest replay/digest.c)
target_link_libraries(trace_digest PRIVATE ff_trace)
set_target_properties(trace_digest PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
add_dependencies(tests trace_digest)

add_executable(probe_hits replay/probe_hits.c)
target_link_libraries(probe_hits PRIVATE ff_print)
set_target_properties(probe_hits PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
add_dependencies(tests probe_hits)

file(GLOB replayer_sources CONFIGURE_DEPENDS ../src/engine/replay/*.c)
add_executable(intruding_replayer replay/intruder.c ${replayer_sources})
target_link_libraries(intruding_replayer PRIVATE engine_core)
target_link_options(intruding_replayer PRIVATE LINKER:--wrap=replay_run)
add_dependencies(tests intruding_replayer)

add_executable(without_vdso traces/without_vdso.c)
target_link_libraries(without_vdso PRIVATE unit_helpers)
add_dependencies(tests without_vdso)
