footfall_folder(channel)
