"""Find a known person's trace from sightings, co-locations and profiles."""
