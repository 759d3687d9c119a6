find_file(D3_SCRIPT d3.min.js PATHS /usr/share/javascript/d3 REQUIRED DOC "D3 3.5 (libjs-d3)")
footfall_folder(report ff_print)

file(GLOB assets CONFIGURE_DEPENDS page/*)
set_source_files_properties(page.c PROPERTIES
    OBJECT_DEPENDS "${assets};${D3_SCRIPT}"
    COMPILE_DEFINITIONS "PAGE_FOLDER=\"${CMAKE_CURRENT_SOURCE_DIR}/page\";D3_SCRIPT=\"${D3_SCRIPT}\"")
