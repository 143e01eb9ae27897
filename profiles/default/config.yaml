# No cores or resources here: this profile overrides the one given with --profile.
rerun-incomplete: true
