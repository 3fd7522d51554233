"""Finding damage (`checks`) and mending it (`repair`, with `relocate`)."""
