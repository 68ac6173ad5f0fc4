"""The modules that models are built from. Their parameters are float32 unless `dtype` says otherwise."""
