"""Tables, plots and the self-contained page that holds them."""
