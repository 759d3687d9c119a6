pkg_check_modules(BABELTRACE REQUIRED IMPORTED_TARGET babeltrace2)

footfall_folder(formats ff_analysis ff_render PkgConfig::BABELTRACE)
