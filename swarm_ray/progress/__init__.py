"""How a job tells the outside what it is doing."""
