"""What takes the place of the compilers and the GPU while a build is asked."""
