footfall_folder(replay ff_record)
