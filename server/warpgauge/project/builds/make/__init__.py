"""Reads Makefiles as GNU make would, without running anything."""
