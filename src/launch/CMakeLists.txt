footfall_folder(launch)
