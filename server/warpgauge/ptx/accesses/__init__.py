"""What each access of a kernel costs in sectors or wavefronts. `prediction.predict` is the way in."""
