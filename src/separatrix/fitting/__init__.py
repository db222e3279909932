"""`fit`: one model with its training summary and inference."""
