"""One module for each build tool. `registry` lists them."""
