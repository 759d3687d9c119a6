footfall_folder(trace PkgConfig::ZSTD PkgConfig::XXHASH Threads::Threads)
