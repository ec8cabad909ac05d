"""The pages, over large histories and configurations."""
