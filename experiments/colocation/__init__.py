"""The experiments of Khazbak and Cao, "Deanonymizing Mobility Traces With Co-Location Information"."""
