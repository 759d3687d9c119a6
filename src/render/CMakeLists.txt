footfall_folder(render ff_util PkgConfig::JANSSON)
