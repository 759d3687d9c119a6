footfall_folder(abi ff_util)
