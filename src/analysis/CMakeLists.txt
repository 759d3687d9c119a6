footfall_folder(analysis ff_symbols ff_util Threads::Threads)
