footfall_folder(model ff_abi ff_symbols ff_util Threads::Threads)
