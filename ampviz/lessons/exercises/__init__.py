"""One module for each lesson. An exercise holds an answer against the engine or a closed form."""
