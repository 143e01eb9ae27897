"""What experiments share to present results: page, tables and plot style."""
