"""One function a command: read the inputs, call the layers below, write the outputs."""
