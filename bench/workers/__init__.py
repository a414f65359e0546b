"""Programs that each hold one network in one runtime."""
