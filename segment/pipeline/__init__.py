"""The registry of methods, the options, and the stages from tracks to measured segments."""
