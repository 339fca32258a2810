"""What turns a source unit into artifacts. A new backend is listed in `registry.BACKENDS`."""
