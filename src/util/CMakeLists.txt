footfall_folder(util PkgConfig::GLIB)
