"""Versioned file schemas of models and studies."""
