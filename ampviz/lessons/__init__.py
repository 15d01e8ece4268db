"""The course. `text/` holds each lesson once, and `exercises/` the checks on the answers."""
