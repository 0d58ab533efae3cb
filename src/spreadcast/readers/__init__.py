"""Files and frames in, validated data out."""
