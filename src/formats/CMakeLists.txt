pkg_check_modules(BABELTRACE REQUIRED IMPORTED_TARGET babeltrace2)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

footfall_folder(formats ff_analysis PkgConfig::BABELTRACE PkgConfig::JANSSON)
