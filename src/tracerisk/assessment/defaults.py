"""The defaults of ``audit`` and ``compare``. The command line reads them without loading anything else."""

SIGHTINGS = 4
SIGHTING_NOISE = "gaussian:100m"
SIGHTING_WINDOW = "10min"
MEETINGS = 4
TARGETS = 2000
UNIT = "person"
COMPARE_MAX_RISK = "5%"
REPORT_FOLDER = "tracerisk-report"
